from datetime import datetime, timedelta
from typing import Any

from grokdesk import ActionError, Context, action

NO_DATES = "For the last week, call again without `since` and `until`."


def _period(ctx: Context, since: str | None, until: str | None) -> tuple[datetime, datetime]:
    if since and since == until and ":" in since:  # a small model copies the question's time twice
        since = until = None
    end = _parse_time(ctx, until, end_of_day=True) if until else datetime.now(ctx.requester.zone)
    start = _parse_time(ctx, since) if since else end - timedelta(weeks=1)
    if start >= end:
        raise ActionError(f"`since` must be before `until`, and in the past. {NO_DATES}")
    return start, end


def _check(ctx: Context, call: dict[str, Any]) -> None:
    _period(ctx, call["since"], call["until"])


# The workspace marks the thread, and only if something was read.
@action(read_only=True, private=False, check=_check, card=lambda ctx, call: "Read these messages?")
async def read_channel(
    ctx: Context, channel: str | None = None, since: str | None = None, until: str | None = None
) -> str:
    """Read a Slack channel's messages. For "summarise #channel" or "catch me up".

    Each message comes with a link: cite those that you use. Pass on what was left out.

    Args:
        channel: The channel, as #name or an id; this one if omitted. A link to a message reads
            that message's whole thread.
        since: Omit it for the past week. Or the start in the asker's time zone, as 2026-03-02 or
            2026-03-02T09:00.
        until: Omit it to read up to now. Or the end, written the same way, that day included.
    """
    excerpt = await ctx.workspace.read_channel(channel, *_period(ctx, since, until))
    ctx.receipt.append(excerpt.summary)
    return f"{excerpt.summary}\n\n{excerpt.text}"


def _parse_time(ctx: Context, text: str, *, end_of_day: bool = False) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ActionError(
            f"{text!r} is not a time like 2026-03-02 or 2026-03-02T09:00. {NO_DATES}"
        ) from None
    if end_of_day and len(text) <= len("2026-03-02"):
        moment += timedelta(days=1)
    zone = ctx.requester.zone
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


read_channel.may_be_private = True
