"""`/grok reports <words>`: finds saved reports in the channels that the asker is in."""

from collections.abc import Awaitable, Callable

from grokdesk.features.reports.store import Reports
from grokdesk.ports import Chat
from grokdesk.records import Command, Report
from grokdesk.slack.blocks import when
from grokdesk.slack.markup import escape, link, plain

MAX_REPORTS = 15


class ReportSearch:
    def __init__(
        self, reports: Reports, conversations_of: Callable[[str], Awaitable[set[str]]], chat: Chat
    ) -> None:
        self._reports = reports
        self._conversations_of = conversations_of
        self._chat = chat

    async def run(self, command: Command, words: str) -> str:
        words = plain(words, {})  # what people type arrives in Slack's markup
        readable = await self._conversations_of(command.user)
        found = await self._reports.search(words, readable, MAX_REPORTS + 1)
        lines = [self._line(report) for report in found[:MAX_REPORTS]]
        if len(found) > MAX_REPORTS:
            lines.append("There are more. Add a word to narrow it down.")
        return "\n".join(lines) or "I found no such report in your channels or direct messages."

    def _line(self, report: Report) -> str:
        title = link(self._chat.link(report.place), report.title[:150])
        return " · ".join(
            [f"• {title}", when(report.created_at), *(escape(tag[:40]) for tag in report.tags[:8])]
        )
