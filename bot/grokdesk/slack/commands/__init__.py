"""`/grok`: runs a subcommand, suggests one after a typo, or else asks a private question."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from difflib import get_close_matches

import structlog

from grokdesk.errors import OUR_FAULT, ChatUnavailable, StoreUnavailable
from grokdesk.records import Command, Notice
from grokdesk.runtime.queue import Handler
from grokdesk.slack import blocks
from grokdesk.slack.blocks import Content
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.markup import escape

MAX_TYPO_WORDS = 2
MIN_SIMILARITY = 0.75  # that of two swapped letters in a word of four

log = structlog.get_logger()


@dataclass(frozen=True)
class Subcommand:
    """One `/grok` command. A feature adds it with `Parts(commands=...)`.

    Anyone can type it, guests included, so `run` checks who is asking. Only they see the reply.
    `run` can be repeated after a crash, so key what it saves by `command.key`.

    Text of three or more words that ends in "?" goes to the model, even if `pattern` matches.
    Any other match is taken, so an open pattern also takes questions that begin with its name.
    Groups arrive in Slack's markup (see `markup.plain`), and "." needs `(?s)` to match a newline.
    """

    syntax: str  # for help, such as "reports <words>"; the first word is its name
    purpose: str  # for help
    pattern: str  # a regular expression for all that follows "/grok ", in any case
    # Called with the Command, then the pattern's groups. Returns mrkdwn (use `escape`), or blocks.
    # None has the text asked as a private question.
    run: Callable[..., Awaitable[str | Content | None]]
    takes_questions: bool = False  # it is also given text that ends in "?"

    @property
    def names(self) -> list[str]:
        return self.syntax.split()[0].split("|")

    @property
    def usage(self) -> str:
        return f"`/grok {escape(self.syntax)}`  {self.purpose}"

    def matches(self, text: str) -> re.Match[str] | None:
        return re.fullmatch(self.pattern, text, re.IGNORECASE)

    def is_typo(self, text: str) -> bool:
        """Whether the text is probably this subcommand mistyped, and not a question."""
        first, *rest = text.split()
        word = first.lower().strip("-/`.,:!?")
        alike = get_close_matches(word, self.names, cutoff=MIN_SIMILARITY)
        if len(rest) >= MAX_TYPO_WORDS or not alike or alike[0][0] != word[0]:
            return False
        if not rest:
            return True
        is_name = word.removesuffix("s") == alike[0].removesuffix("s")
        return not text.endswith("?") and (is_name or bool(self.matches(f"{alike[0]} {rest[0]}")))


class Commands:
    def __init__(
        self, chat: SlackChat, subcommands: list[Subcommand], ask: Handler[Command]
    ) -> None:
        self._ask = ask
        self._chat = chat
        self._subcommands = [
            *subcommands,
            Subcommand("help", "Show this", "(?:-{0,2}help|\\?)?", self._help),
        ]

    async def handle(self, request: Command) -> None:
        try:
            await self._dispatch(request)
        except (ChatUnavailable, StoreUnavailable):
            raise
        except Exception:
            log.exception("command failed")
            await self._chat.whisper(request, Notice(OUR_FAULT))

    async def _dispatch(self, request: Command) -> None:
        if (reply := await self._reply_to(request)) is None:
            return await self._ask(request)
        if isinstance(reply, str):
            reply = Content(f"/grok {request.text}", blocks.sections(reply))
        return await self._chat.whisper_content(request, reply)

    async def _reply_to(self, request: Command) -> str | Content | None:
        """The reply to a subcommand or a typo, or None if the text is a question."""
        text = request.text
        is_question = text.endswith("?") and len(text.split()) > MAX_TYPO_WORDS
        for subcommand in self._subcommands:
            if is_question and not subcommand.takes_questions:
                continue
            if match := subcommand.matches(text):
                return await subcommand.run(request, *match.groups())
        if usages := [each.usage for each in self._subcommands if each.is_typo(text)]:
            hint = "If it was a question, ask it in a few more words."
            return "\n".join(["Did you mean this command?", *usages, hint])
        return None

    async def _help(self, request: Command) -> str:
        return "\n".join(
            [
                f"Mention <@{self._chat.me.user}> in a channel, or send me a direct message. "
                "I remember each thread, so follow up there.",
                "`/grok &lt;question&gt;`  Ask in private. I answer in our direct messages",
                *(sub.usage for sub in self._subcommands),
            ]
        )
