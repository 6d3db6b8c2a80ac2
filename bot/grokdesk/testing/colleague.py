"""A person in the test workspace. What they do returns once the bot has dealt with it."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from grokdesk.records import Json
from grokdesk.slack import ask_modal
from grokdesk.testing.slack import Conversation, File, Message, SlackStandIn, User


@dataclass(frozen=True)
class Thread:
    conversation: Conversation
    ts: str

    def __repr__(self) -> str:
        return f"Thread({self.messages})"

    @property
    def messages(self) -> list[Message]:
        return self.conversation.thread(self.ts)

    @property
    def replies(self) -> list[Message]:
        """The bot's messages, cards and files included."""
        return [message for message in self.messages if message.is_bot and message.ts != self.ts]

    @property
    def last(self) -> Message:
        return self.messages[-1]

    @property
    def answers(self) -> list[str]:
        """The model's own words, a message each."""
        return [message.markdown for message in self.replies if message.markdown]

    @property
    def cards(self) -> list[Message]:
        """The cards that can still be decided."""
        return [message for message in self.replies if "Approve" in message.buttons]

    @property
    def files(self) -> list[File]:
        return [file for message in self.replies for file in message.files]


@dataclass(frozen=True)
class Colleague:
    user: User
    slack: SlackStandIn
    home: Conversation  # where they write by default; their Home tab is `slack.homes[id]`
    settled: Callable[[], Awaitable[None]]

    @property
    def id(self) -> str:
        return self.user.id

    @property
    def dm(self) -> Conversation:
        return self.slack.dm(self.user)

    @property
    def whispers(self) -> list[Message]:
        """What only this person has been shown."""
        return self.slack.whispers[self.id]

    async def says(
        self,
        text: str,
        to: Conversation | Thread | None = None,
        *,
        files: dict[str, bytes] | None = None,
        wait: bool = True,
        **event: Any,
    ) -> Thread:
        """Write in a channel (#general unless told) or a thread. "@Grok" is a mention."""
        text = re.sub(r"(?i)@grok\b", f"<@{self.slack.bot.id}>", text)
        if files:
            event["files"] = [self.slack.add_file(*file).to_json() for file in files.items()]
        if isinstance(to, Thread):
            await self.slack.say(self.user, to.conversation, text, thread=to.ts, **event)
        else:
            where = to or self.home
            to = Thread(where, (await self.slack.say(self.user, where, text, **event)).ts)
        if wait:
            await self.settled()
        return to

    async def clicks(
        self, button: str | Json, on: Message, *, wait: bool = True, confirm: bool = True
    ) -> None:
        await self.slack.click(self.user, button, on=on, confirm=confirm)
        if wait:
            await self.settled()

    async def asks_about(self, message: Message, question: str = "") -> None:
        """Use the message shortcut, and submit its modal."""
        await self.slack.shortcut(self.user, ask_modal.CALLBACK, on=message)
        await self.slack.submit(self.user, question=question)
        await self.settled()

    async def runs(self, command: str, to: Conversation | None = None) -> Message | None:
        """Type a `/grok` command, and get its private reply if it has one."""
        before = len(self.whispers)
        await self.slack.command(self.user, to or self.home, command.removeprefix("/grok").strip())
        await self.settled()
        return self.whispers[-1] if len(self.whispers) > before else None
