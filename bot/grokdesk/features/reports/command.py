"""`/grok reports <words>`."""

from datetime import UTC, datetime
from functools import partial

from grokdesk.records import Report, Request
from grokdesk.services import Services
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.markup import escape, link, plain

MAX_REPORTS = 15
MAX_WORDS = 20


def subcommands(services: Services) -> list[Subcommand]:
    pattern = rf"reports((?:\s+\S+){{0,{MAX_WORDS}}})"
    return [Subcommand("reports <words>", "Find reports", pattern, partial(_find, services))]


async def _find(services: Services, request: Request, words: str) -> str:
    reports, words = services.store.reports, plain(words, {})
    open_to_them = [
        channel
        for channel in await reports.channels_with(words)
        if await services.directory.is_member(request.user, channel)
    ]
    found = await reports.search(words, open_to_them, MAX_REPORTS + 1)
    lines = [_line(services, report) for report in found[:MAX_REPORTS]]
    if len(found) > MAX_REPORTS:
        lines.append("There are more. Add a word to narrow it down.")
    return "\n".join(lines) or "I found no such report in your DM with me or in your channels."


def _line(services: Services, report: Report) -> str:
    title = link(services.chat.link(report.place), report.title[:150])
    day = datetime.fromtimestamp(report.created_at, UTC).date()
    return " · ".join([f"• {title}", str(day), *(escape(tag[:40]) for tag in report.tags[:8])])
