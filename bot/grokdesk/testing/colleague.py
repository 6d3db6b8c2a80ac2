"""A person in the test workspace. What they do returns once the bot has dealt with it."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from grokdesk.records import Json
from grokdesk.slack import ask_modal
from grokdesk.testing.slack import Conversation, File, Message, Modal, SlackStandIn, Surface, User


class FormRefused(AssertionError):
    """A form did not open, or stayed open. `errors` has what it shows, by input."""

    def __init__(self, message: str, errors: dict[str, str]) -> None:
        super().__init__(message)
        self.errors = errors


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

    @property
    def cards(self) -> list[Message]:
        """The cards in this person's direct messages that can still be decided."""
        return [message for message in self.dm.messages if "Approve" in message.buttons]

    @property
    def form(self) -> Modal | None:
        """The form that this person has open."""
        return Modal(self.slack.modals[self.id]) if self.id in self.slack.modals else None

    async def opens_home(self) -> Surface:
        """Open the bot's Home tab, whose buttons `clicks`, `edits` and `gives_reason` can use."""
        await self.slack.open_home(self.user)
        await self.settled()
        return self.slack.homes[self.id]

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

    async def reacts(self, emoji: str, to: Message) -> None:
        await self.slack.react(self.user, to, emoji)
        await self.settled()

    async def clicks(
        self, button: str | Json, on: Surface, *, wait: bool = True, confirm: bool = True
    ) -> None:
        if isinstance(on, Message):
            await self.slack.click(self.user, button, on=on, confirm=confirm)
        else:
            control = on.button(button) if isinstance(button, str) else button
            await self.slack.use_home(self.user, control, confirm=confirm)
        if wait:
            await self.settled()

    async def rates(self, answer: Message, thumb: Literal["up", "down"], **form: Any) -> None:
        """Press a thumb. After "down", `reason=` and `send_words=` fill and submit its form."""
        __tracebackhide__ = True
        if thumb not in answer.thumbs:
            raise LookupError(f"No thumb {thumb!r} on {answer!r}")
        if form:
            await self._opens_form(answer.thumbs[thumb], answer)
            await self.submits(**form)
        else:
            self.slack.modals.pop(self.id, None)
            await self.clicks(answer.thumbs[thumb], answer)

    async def edits(self, card: Surface, /, **changes: Any) -> None:
        """Press Edit, change these arguments and save. Raises FormRefused."""
        __tracebackhide__ = True
        await self._opens_form("Edit", card)
        await self.submits(**changes)

    async def gives_reason(self, card: Surface, reason: str) -> None:
        """Add a reason to a card that was denied. Raises FormRefused."""
        __tracebackhide__ = True
        label = next((each for each in card.buttons if "reason" in each.lower()), "Add a reason")
        await self._opens_form(label, card)
        await self.submits(reason=reason)

    async def submits(self, /, **changes: Any) -> None:
        """Change inputs of the open form and submit it. A dict fills a nested object's inputs."""
        __tracebackhide__ = True
        if errors := await self.slack.submit(self.user, **_flattened(changes)):
            raise FormRefused(f"The form shows errors: {errors}", errors)
        await self.settled()

    async def _opens_form(self, button: str | Json, on: Surface) -> None:
        __tracebackhide__ = True
        self.slack.modals.pop(self.id, None)
        before = len(self.whispers)
        await self.clicks(button, on)
        if self.form is None:
            raise FormRefused(f"No form opened: {self.whispers[before:]}", {})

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


def _flattened(values: Json, prefix: str = "") -> Json:
    """Name nested values as a form's inputs are named: "address.city", "lines.0.price"."""
    flat: Json = {}
    for name, value in values.items():
        if isinstance(value, list) and any(isinstance(each, dict) for each in value):
            flat |= _flattened({str(n): each for n, each in enumerate(value)}, f"{prefix}{name}.")
        elif isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = value
    return flat
