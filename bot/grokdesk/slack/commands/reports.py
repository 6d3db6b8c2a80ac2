"""`/grok reports <words>`."""

from datetime import UTC, datetime
from functools import partial

from grokdesk.core.desk import Desk
from grokdesk.records import Report, Request
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.markup import escape, link, plain

MOST_REPORTS = 15
MOST_WORDS = 20


def subcommands(desk: Desk) -> list[Subcommand]:
    pattern = rf"reports((?:\s+\S+){{0,{MOST_WORDS}}})"
    return [Subcommand("reports <words>", "Find reports", pattern, partial(_find, desk))]


async def _find(desk: Desk, request: Request, words: str) -> str:
    reports, words = desk.store.reports, plain(words, {})
    open_to_them = [
        channel
        for channel in await reports.channels_with(words)
        if await desk.directory.is_member(request.user, channel)
    ]
    found = await reports.search(words, open_to_them, MOST_REPORTS + 1)
    lines = [_line(desk, report) for report in found[:MOST_REPORTS]]
    if len(found) > MOST_REPORTS:
        lines.append("There are more. Add a word to narrow it down.")
    return "\n".join(lines) or "I found no such report in your DM with me or in your channels."


def _line(desk: Desk, report: Report) -> str:
    title = link(desk.chat.link(report.place), report.title[:150])
    day = datetime.fromtimestamp(report.created_at, UTC).date()
    return " · ".join([f"• {title}", str(day), *(escape(tag[:40]) for tag in report.tags[:8])])
