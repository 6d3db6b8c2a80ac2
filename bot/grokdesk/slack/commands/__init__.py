"""`/grok`. Text that is exactly a subcommand gets a private reply; all else is a question."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog

from grokdesk.core.desk import Desk
from grokdesk.errors import OUR_FAULT, ChatUnavailable, StoreUnavailable
from grokdesk.records import Notice, Request
from grokdesk.slack import blocks
from grokdesk.slack.blocks import Content
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.commands.question import open_thread
from grokdesk.slack.markup import escape

log = structlog.get_logger()


@dataclass(frozen=True)
class Subcommand:
    syntax: str
    purpose: str
    pattern: str  # its groups are passed to `run`, after the request
    run: Callable[..., Awaitable[str | Content]]  # a str is mrkdwn


class Commands:
    def __init__(self, desk: Desk, chat: SlackChat, subcommands: list[Subcommand]) -> None:
        self._desk = desk
        self._chat = chat
        self._subcommands = [*subcommands, Subcommand("help", "Show this", "help|", self._help)]

    async def handle(self, request: Request) -> None:
        try:
            await self._dispatch(request)
        except (ChatUnavailable, StoreUnavailable):
            raise
        except Exception:
            log.exception("command failed")
            await self._chat.whisper(request, Notice(OUR_FAULT))

    async def _dispatch(self, request: Request) -> None:
        for subcommand in self._subcommands:
            if match := re.fullmatch(subcommand.pattern, request.text, re.IGNORECASE):
                reply = await subcommand.run(request, *match.groups())
                if isinstance(reply, str):
                    reply = Content(f"/grok {request.text}", blocks.sections(reply))
                return await self._chat.whisper_content(request, reply)
        return await open_thread(self._desk, self._chat, request)

    async def _help(self, request: Request) -> str:
        return "\n".join(
            [
                f"Mention <@{self._chat.me.user}> in a channel, or send me a direct message. "
                "I remember each thread, so follow up there.",
                "`/grok &lt;question&gt;`  Open a thread with your question",
                *(f"`/grok {escape(sub.syntax)}`  {sub.purpose}" for sub in self._subcommands),
            ]
        )
