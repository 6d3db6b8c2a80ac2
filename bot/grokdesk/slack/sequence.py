"""The messages that hold one answer: streamed while Slack allows it, posted whole otherwise."""

from collections.abc import Callable
from contextlib import suppress

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import Step, ThreadRef
from grokdesk.slack import blocks
from grokdesk.slack.api import NotNow
from grokdesk.slack.blocks import Content
from grokdesk.slack.poster import Poster, Slot
from grokdesk.slack.splitting import MESSAGE_BYTES, carry_over, closed_at, cut, size, streamable
from grokdesk.slack.stream import Stream, StreamClosed, StreamExpired

FOOTER_BYTES = 1000  # what a full message can still take

_NO_FOOTER = Content("", ())
_TASK_STATUS = {"running": "in_progress", "done": "complete", "failed": "error"}


class MessageSequence:
    def __init__(
        self, owner: str, place: ThreadRef, poster: Poster, new_stream: Callable[[], Stream]
    ) -> None:
        self._owner = owner
        self._place = place
        self._poster = poster
        self._new_stream = new_stream
        self._may_stream = True
        self._arrived: list[str] = []
        self._steps: dict[str, Step] = {}
        # The message being written:
        self._part = 0
        self._text = ""
        self._stream = new_stream()
        self._is_old = False

    @property
    def is_streaming(self) -> bool:
        return self._may_stream and bool(self._stream.ts)

    @property
    def has_shown_words(self) -> bool:
        return bool(self._part or self._stream.shown)

    @property
    def seconds_left(self) -> float | None:
        """How soon `advance` must be called, even if nothing arrives."""
        return self._stream.seconds_left if self.is_streaming else None

    def add_text(self, text: str) -> None:
        self._arrived.append(text)

    def add_step(self, step: Step) -> None:
        self._steps[step.id] = step

    async def advance(self) -> bool:
        """Show what has arrived. False asks for another try; after an error, only `end` is left."""
        self._is_old = self.is_streaming and self._stream.seconds_left <= 0
        try:
            await self._end_full_messages()
            return await self._stream_more()
        except (ChatRefused, ChatUnavailable):
            self._may_stream = False
            raise

    async def end(self, footer: Content) -> None:
        """Deliver the rest, with the footer under it or, if that is too big, after it."""
        while True:
            await self._end_full_messages()
            overflow = [] if self._has_room_for(footer) else blocks.messages(footer.blocks)
            under = _NO_FOOTER if overflow else footer
            if await self._end_message(self._slot(is_last=not overflow), self._text, under):
                break
        for group in overflow:
            self._begin_message("")
            slot = self._slot(is_last=group is overflow[-1])
            await self._poster.post(slot, Content(footer.preview, group))

    async def retract(self) -> None:
        await self._poster.retract(self._owner)

    async def _stream_more(self) -> bool:
        text = self._text[: max(self._stream.shown, streamable(self._text))]
        try:
            await self._stream.show(self._slot(), text, self._tasks())
        except StreamClosed as closed:
            await self._carry_over(closed)
            return False
        except NotNow:
            if not self._stream.ts:
                raise
            return False
        return True

    async def _end_full_messages(self) -> None:
        # A full message takes no new text. Its post may have worked without our hearing so,
        # and the next attempt must cut it in the same place.
        while (is_full := size(self._text) > MESSAGE_BYTES) or self._is_old or self._arrived:
            if is_full:
                text, rest = cut(self._text, keep=self._stream.shown)
                if await self._end_message(self._slot(), text, _NO_FOOTER):
                    self._begin_message(rest)
            elif self._is_old:
                await self._roll_over()
            else:
                self._text += "".join(self._arrived)
                self._arrived.clear()

    async def _roll_over(self) -> None:
        """End the message with what it shows, before Slack breaks it."""
        text = closed_at(self._text, self._stream.shown)
        if await self._end_message(self._slot(), text, _NO_FOOTER):
            await self._carry_over()

    async def _end_message(self, slot: Slot, text: str, footer: Content) -> bool:
        """False means that Slack had ended it already, and its rest is now the current message."""
        if self.is_streaming:
            try:
                with suppress(ChatRefused, ChatUnavailable):
                    await self._stream.stop(slot, text, self._tasks(), footer.blocks)
                    return True
            except StreamClosed as closed:
                await self._carry_over(closed)
                return False
        # A post replaces a stream that broke, whatever that came to hold.
        if text.strip():
            await self._poster.post_markdown(slot, text, footer.blocks)
        elif footer.blocks:
            await self._poster.post(slot, footer)
        else:
            await self._poster.abandon(slot)
        return True

    async def _carry_over(self, closed: StreamClosed | None = None) -> None:
        """Go on in a new message. The old one goes if it looks broken, or holds only tasks."""
        if kept := 0 if isinstance(closed, StreamExpired) else self._stream.shown:
            return self._begin_message(carry_over(self._text, kept))
        await self._poster.abandon(self._slot())
        return self._begin_message(self._text)

    def _begin_message(self, text: str) -> None:
        self._part += 1
        self._text = text
        self._stream = self._new_stream()
        self._is_old = False
        self._steps = {key: step for key, step in self._steps.items() if step.state == "running"}

    def _has_room_for(self, footer: Content) -> bool:
        weight = size(self._text) + blocks.weight(footer.blocks)
        few_enough = len(footer.blocks) <= blocks.BLOCKS_PER_MESSAGE
        return few_enough and weight <= MESSAGE_BYTES + FOOTER_BYTES

    def _slot(self, *, is_last: bool = False) -> Slot:
        return Slot(self._owner, self._place, str(self._part), is_last)

    def _tasks(self) -> dict[str, str]:
        """One line for each tool, however often it is called: they count against the size."""
        running_last = sorted(self._steps.values(), key=lambda step: step.state == "running")
        return {step.name: _TASK_STATUS[step.state] for step in running_last}
