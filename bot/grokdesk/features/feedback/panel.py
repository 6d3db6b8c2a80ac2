"""The App Home panel that shows admins how answers are rated."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from grokdesk.features.feedback.store import Rating, Ratings
from grokdesk.records import Json
from grokdesk.slack import blocks
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.home import Viewer, header
from grokdesk.slack.markup import escape, visible
from grokdesk.slack.origins import is_dm
from grokdesk.slack.place_names import DIRECT, place_name
from grokdesk.text import truncate

WEEKS = 8
MAX_LINES = 8
MAX_LATEST = 3
MAX_NAME_CHARACTERS = 80
MAX_QUOTE_CHARACTERS = 300

OTHER = "Other channels"
NO_ACTION = "No action"
WITHHELD = "The question and the answer may be private, and were not sent."


@dataclass
class RatingsPanel:
    ratings: Ratings
    chat: SlackChat

    async def render(self, viewer: Viewer) -> list[Json]:
        since = time.time() - (WEEKS - 1) * 7 * 86400
        if not (viewer.is_admin and (counts := await self.ratings.counts(since))):
            return []
        places = await self._places(counts, viewer.person.id)
        tables = {
            "By week": _rates(counts, lambda row: [_week(row["week"])], by_week=True),
            "By model": _rates(counts, lambda row: [_name(row["model"])]),
            "By action": _rates(counts, _actions),
            "By channel": _rates(counts, lambda row: [places.get(row["channel"], OTHER)]),
        }
        (overall,) = _rates(counts, lambda _: [f"In the last {WEEKS} weeks"])
        fields = [
            blocks.mrkdwn("\n".join([f"*{title}*", *lines])) for title, lines in tables.items()
        ]
        return [
            header("Ratings"),
            {"type": "section", "text": blocks.mrkdwn(overall), "fields": fields},
            *await self._latest(),
        ]

    async def _places(self, counts: Sequence[Json], admin: str) -> dict[str, str]:
        """What to call direct messages and the most rated channels, for one admin."""
        totals = Counter[str]()
        for row in counts:
            totals[row["channel"]] += row["total"]
        names = {each: DIRECT for each in totals if is_dm(each)}
        for each in [id for id, _ in totals.most_common() if id not in names][: MAX_LINES - 2]:
            names[each] = await place_name(self.chat.directory, each, admin)
        return names

    async def _latest(self) -> list[Json]:
        # The event that says a channel has become private may have been missed.
        for rating in await self.ratings.latest_down(MAX_LATEST):
            channel = (
                None if rating.is_private else await self.chat.directory.channel(rating.channel)
            )
            if channel and channel.is_private:
                await self.ratings.mark_private(channel.id)
        latest = await self.ratings.latest_down(MAX_LATEST)
        quotes = [block for each in latest for block in blocks.literal(_quote(each), "quote")]
        return [*blocks.sections("*Latest thumbs down*"), *quotes] if latest else []


def _rates(
    counts: Sequence[Json], names: Callable[[Json], Iterable[str]], *, by_week: bool = False
) -> list[str]:
    """A line for each name, the newest week or the most rated first."""
    ups, totals = Counter[str](), Counter[str]()
    for row in sorted(counts, key=lambda row: row["week"], reverse=True):
        for name in names(row):
            ups[name] += row["ups"]
            totals[name] += row["total"]
    ordered = list(totals.items()) if by_week else totals.most_common()
    lines = [
        f"{name}: {ups[name] / n:.0%} good ({ups[name]:,} of {n:,})"
        for name, n in ordered[:MAX_LINES]
    ]
    return lines + ([f"and {len(ordered) - MAX_LINES} more"] if ordered[MAX_LINES:] else [])


def _week(monday: str) -> str:
    return f"From {date.fromisoformat(monday):%-d %b}"


def _name(text: str) -> str:
    return escape(text[:MAX_NAME_CHARACTERS])


def _actions(row: Json) -> set[str]:
    return {_name(blocks.task_title(name)) for name in json.loads(row["tools"])} or {NO_ACTION}


def _quote(rating: Rating) -> str:
    parts = {"Reason": rating.reason, "Question": rating.question, "Answer": rating.answer}
    lines = [f"{label}: {_short(text)}" for label, text in parts.items() if text]
    if rating.is_private and not rating.sends_words:
        lines.append(WITHHELD)
    return "\n".join(lines) or "No reason was given, and the answer has expired."


def _short(text: str) -> str:
    return truncate(visible(" ".join(text.split())), MAX_QUOTE_CHARACTERS)
