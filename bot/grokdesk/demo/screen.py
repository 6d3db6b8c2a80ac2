"""Draws the Slack stand-in's state in a terminal, as a scroll of what is new."""

import asyncio
import math
import re
from collections.abc import Coroutine, Iterator
from typing import Any, TypeVar

from rich.console import Console, Group, RenderableType
from rich.markdown import Markdown
from rich.padding import Padding
from rich.panel import Panel
from rich.text import Text

from grokdesk.records import Json
from grokdesk.testing.slack import Message, SlackStandIn, render

T = TypeVar("T")

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MENTION = re.compile(r"<@(\w+)>")
_LINK = re.compile(r"<(https?://[^|>]+)(?:\|[^>]*)?>")
# The stand-in's addresses lead nowhere, so a labelled link to a message shows only its label.
_ARCHIVES = r"https://example\.slack\.com/archives/"
_MESSAGE_LINK = re.compile(rf"<{_ARCHIVES}[^|>]*\|([^>]+)>|\[([^]]+)\]\({_ARCHIVES}[^)]*\)")
_DATE = re.compile(r"<!date\^[^|>]*\|([^>]*)>")
_EMPHASIS = re.compile(r"(?<!\w)\*`?([^\s*`][^*`\n]*)(?<! )`?\*(?!\w)")


class Screen:
    def __init__(self, console: Console, slack: SlackStandIn) -> None:
        self.console = console
        self._slack = slack
        self._parsed_blocks: dict[str, list[Json]] = {}
        self._tasks_drawn: set[tuple[str, str]] = set()
        self._began = slack.new_ts()

    def narrate(self, text: str) -> None:
        """Print the demo's own commentary, which is not a Slack message."""
        self.console.print(Text(f"\n{_printable(text)}\n", "yellow"))

    def draw_history(self, channels: set[str]) -> None:
        """Draw what was said in these channels before the demo began."""
        for conversation in self._slack.conversations.values():
            for message in conversation.messages:
                if conversation.name in channels and message.ts < self._began:
                    self._draw_message(message)

    async def watch(self, work: Coroutine[Any, Any, T]) -> T:
        """Run `work`, and draw new Slack messages while it runs."""
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._slack.changed())

        def drawn_to_the_end() -> bool:
            self._draw()
            return task.done()

        try:
            await self._slack.until(drawn_to_the_end, timeout=math.inf)
            return task.result()
        finally:
            task.cancel()

    def _draw(self) -> None:
        places = [each.messages for each in self._slack.conversations.values()]
        messages = (m for place in (*places, *self._slack.whispers.values()) for m in place)
        new = (message for message in messages if message.ts > self._began)
        for message in sorted(new, key=lambda message: message.ts):
            for name, task in message.tasks.items():
                if (message.ts, name) not in self._tasks_drawn:
                    self._tasks_drawn.add((message.ts, name))
                    self.console.print(Text(f"    ◌ {_printable(task.title)}…", "magenta"))
            if not message.streaming and self._parsed_blocks.get(message.ts) != message.blocks:
                self._draw_message(message)

    def _draw_message(self, message: Message) -> None:
        before = self._parsed_blocks.get(message.ts)
        self._parsed_blocks[message.ts] = list(message.blocks)
        new = [block for block in message.blocks if block not in (before or ())]
        if body := list(self._body(message, new)):
            title = Text(self._heading(message) + ("" if before is None else " · updated"))
            colour = "yellow" if message.buttons else "cyan" if message.is_bot else "green"
            panel = Panel(Group(*body), title=title, title_align="left", border_style=colour)
            self.console.print(Padding(panel, (0, 0, 0, 4 if message.thread else 0)))

    def _heading(self, message: Message) -> str:
        where = "thread" if message.thread else self._place(message)
        private = " · only visible to you" if message.seen_only_by else ""
        return f"{self._name(message.user)} · {where}{private}"

    def _place(self, message: Message) -> str:
        conversation = self._slack.conversations[message.conversation]
        if conversation.partner and not message.is_bot:
            return "to Grok"
        return (
            f"to {conversation.name.title()}" if conversation.partner else f"#{conversation.name}"
        )

    def _body(self, message: Message, blocks: list[Json]) -> Iterator[RenderableType]:
        if not message.blocks and message.text:
            yield Text(self._plain_text(message.text))
        yield from map(self._block, blocks)
        for file in message.files:
            yield Text(f"File: {_printable(file.name)} ({len(file.content)} bytes)", "bold")
            yield Text(_printable(file.content.decode(errors="replace")).rstrip(), "dim")

    def _block(self, block: Json) -> RenderableType:
        text = _MESSAGE_LINK.sub(r"\1\2", _printable(render.visible(block)))
        match block["type"]:
            case "markdown":
                return Markdown(self._with_names(text), hyperlinks=False)
            case "rich_text":
                return Padding(Text(text, "bold"), (0, 2))
            case "actions":
                labels = (render.visible(button["text"]) for button in render.controls(block))
                return Text("  ").join(Text(f"[ {label} ]", "reverse") for label in labels)
        return Text(self._plain_text(text), "dim" if block["type"] == "context" else "")

    def _plain_text(self, mrkdwn: str) -> str:
        for pattern in (_LINK, _DATE, _EMPHASIS):
            mrkdwn = pattern.sub(r"\1", mrkdwn)
        return _printable(self._with_names(mrkdwn))

    def _with_names(self, text: str) -> str:
        return _MENTION.sub(lambda mention: f"@{self._name(mention[1])}", text)

    def _name(self, user: str) -> str:
        return self._slack.users[user].name.title() if user in self._slack.users else user


def _printable(text: str) -> str:
    """Neutralise control characters: the text may come from a web page."""
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text)
