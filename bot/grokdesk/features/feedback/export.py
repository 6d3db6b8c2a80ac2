"""A rating as a line of JSON, or as a case for `grokdesk eval`."""

from datetime import UTC, datetime

import yaml

from grokdesk.errors import SetupError
from grokdesk.features.feedback.store import Rating
from grokdesk.records import TICKS_PER_USD, Json
from grokdesk.slack.origins import is_dm

REVIEW = "# From a rating. Check `expect`, and add the `results` and `files` that it needs.\n"
GOOD = "It agrees in substance with this answer, which was rated good:\n{}"
BAD = "It is clearly better than this answer, which was rated bad:\n{}"
FAULT = "It does not have this fault, which was found in an earlier answer:\n{}"


def as_json(rating: Rating) -> Json:
    return {
        "id": rating.id,
        "time": datetime.fromtimestamp(rating.rated_at, UTC).isoformat(timespec="seconds"),
        "rating": "up" if rating.is_up else "down",
        "reason": rating.reason,
        "user": rating.user,
        "channel": rating.channel,
        "private": rating.is_private,
        "model": rating.model,
        "tools": rating.tools,
        "usd": rating.ticks / TICKS_PER_USD,
        "seconds": round(rating.seconds, 3),
        "question": rating.question,
        "answer": rating.answer,
    }


def as_case_file(rating: Rating, earlier: list[tuple[bool, str]]) -> str:
    """YAML with one case. `earlier` is what was said before, and whether the bot said it."""
    if not rating.question:
        is_withheld = rating.is_private and not rating.sends_words
        why = "is private, and the rater did not send it" if is_withheld else "is not available"
        raise SetupError(f"The question of rating {rating.id} {why}.")
    case: Json = {"name": f"rating {rating.id}"}
    if is_dm(rating.channel):
        case["in"] = "dm"
    if earlier:
        case["thread"] = [{"grok" if is_bot else "sam": text} for is_bot, text in earlier]
    case |= {"ask": rating.question, "expect": _expected(rating)}
    return REVIEW + yaml.safe_dump({"cases": [case]}, allow_unicode=True, sort_keys=False)


def _expected(rating: Rating) -> Json:
    if not rating.is_up:
        return {
            "rubric": FAULT.format(rating.reason) if rating.reason else BAD.format(rating.answer)
        }
    # An answer that rests on results cannot be repeated without them.
    return {"calls": rating.tools} if rating.tools else {"rubric": GOOD.format(rating.answer)}
