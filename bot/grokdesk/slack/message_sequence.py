"""Divides an answer among messages, as each fills up or its stream runs out of time."""

from collections.abc import Callable
from contextlib import suppress

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import Json, Step, TextBuffer, ThreadRef
from grokdesk.slack import blocks
from grokdesk.slack.api import RetryLater
from grokdesk.slack.blocks import Content
from grokdesk.slack.markdown import (
    MAX_MESSAGE_BYTES,
    carry_over,
    closed_at,
    cut,
    size,
    streamable,
)
from grokdesk.slack.poster import Poster, Slot
from grokdesk.slack.stream import Draft, Stream, StreamClosed, StreamExpired

FOOTER_BYTES = 1000  # room for a footer under a full message

THREAD_GONE = {"invalid_thread_ts", "thread_not_found"}
UNREACHABLE = THREAD_GONE | {"channel_not_found", "not_in_channel", "is_archived"}

_NO_FOOTER = Content("", ())
_TASK_STATUS = {"running": "in_progress", "done": "complete", "failed": "error"}


class MessageSequence:
    """The messages of one answer: streamed, or else drafted, or else posted whole."""

    def __init__(
        self, owner: str, place: ThreadRef, poster: Poster, new_stream: Callable[[], Stream]
    ) -> None:
        self._owner = owner
        self._place = place
        self.poster = poster
        self._new_stream = new_stream
        self._may_stream = True
        self.is_drafting = False
        self._pending = TextBuffer()
        self._steps: dict[str, Step] = {}
        # The message being written:
        self._part = 0
        self._text = ""
        self._stream = new_stream()
        self._draft = Draft(poster, self._slot())
        self._is_expiring = False

    @property
    def is_streaming(self) -> bool:
        return self._may_stream and bool(self._stream.ts)

    @property
    def has_shown_words(self) -> bool:
        return bool(self._part or self._stream.shown or self._draft.ts)

    @property
    def seconds_left(self) -> float | None:
        """How soon `advance` must be called, even if nothing arrives."""
        return self._stream.seconds_left if self.is_streaming else None

    def add_text(self, text: str) -> None:
        self._pending.write(text)

    def add_step(self, step: Step) -> None:
        self._steps[step.id] = step

    async def advance(self) -> bool:
        """Send what is pending. Return False to be called again. After an error, call `end`."""
        self._is_expiring = self.is_streaming and self._stream.seconds_left <= 0
        try:
            await self._end_full_messages()
            return await (self._draft_more() if self.is_drafting else self._stream_more())
        except (ChatRefused, ChatUnavailable):
            self._may_stream = False
            raise

    async def end(self, footer: Content) -> None:
        """Deliver the rest, with the footer under it or, if that is too big, after it."""
        essential = blocks.essential(footer.blocks)  # the rest is never worth another message
        while True:
            await self._end_full_messages()
            overflow = [] if self._has_room_for(essential) else blocks.messages(essential)
            under = _NO_FOOTER if overflow else footer
            if await self._end_message(self._slot(is_last=not overflow), self._text, under):
                break
        if overflow:
            overflow[-1] += [block for block in footer.blocks if block not in essential]
        for group in overflow:
            self._begin_message("")
            slot = self._slot(is_last=group is overflow[-1])
            await self.poster.post(slot, Content(footer.preview, group))

    async def retract(self) -> None:
        await self.poster.retract(self._owner)

    async def _stream_more(self) -> bool:
        text = self._text[: max(self._stream.shown, streamable(self._text))]
        try:
            await self._stream.show(self._slot(), text, self._tasks())
        except StreamClosed as closed:
            await self._carry_over(closed)
            return False
        except RetryLater:
            self.is_drafting = not self._stream.ts
            return False
        except ChatRefused as refusal:
            if self._stream.ts or refusal.code in UNREACHABLE:
                raise
            self.is_drafting = True
            return False
        return True

    async def _draft_more(self) -> bool:
        try:
            await self._draft.show(self._text)
        except RetryLater:
            return False
        return True

    async def _end_full_messages(self) -> None:
        # A full message takes no new text. Its post may have worked without our hearing so,
        # and the next attempt must cut it in the same place.
        while (
            (is_full := size(self._text) > MAX_MESSAGE_BYTES) or self._is_expiring or self._pending
        ):
            if is_full:
                text, rest = cut(self._text, keep=self._stream.shown)
                if await self._end_message(self._slot(), text, _NO_FOOTER):
                    self._begin_message(rest)
            elif self._is_expiring:
                await self._roll_over()
            else:
                self._text += str(self._pending)
                self._pending = TextBuffer()

    async def _roll_over(self) -> None:
        """End the message at the text already shown, before its stream expires."""
        text = closed_at(self._text, self._stream.shown)
        if await self._end_message(self._slot(), text, _NO_FOOTER):
            await self._carry_over()

    async def _end_message(self, slot: Slot, text: str, footer: Content) -> bool:
        """End the current message. If Slack already had, start the next and return False."""
        if self.is_streaming:
            try:
                with suppress(ChatRefused, ChatUnavailable):
                    await self._stream.stop(slot, text, self._tasks(), footer.blocks)
                    return True
            except StreamClosed as closed:
                await self._carry_over(closed)
                return False
        if await self._draft.finish(text, footer.blocks, is_last=slot.is_last):
            return True
        # A post replaces a stream that broke, whatever that came to hold.
        if text.strip():
            await self.poster.post_markdown(slot, text, footer.blocks)
        elif footer.blocks:
            await self.poster.post(slot, footer)
        else:
            await self.poster.abandon(slot)
        return True

    async def _carry_over(self, closed: StreamClosed | None = None) -> None:
        """Continue in a new message. Delete the old one if it expired or has no text."""
        if kept := 0 if isinstance(closed, StreamExpired) else self._stream.shown:
            return self._begin_message(carry_over(self._text, kept))
        await self.poster.abandon(self._slot())
        return self._begin_message(self._text)

    def _begin_message(self, text: str) -> None:
        self._part += 1
        self._text = text
        self._stream = self._new_stream()
        self._draft = Draft(self.poster, self._slot())
        self._is_expiring = False
        self._steps = {key: step for key, step in self._steps.items() if step.state == "running"}

    def _has_room_for(self, footer: list[Json]) -> bool:
        weight = size(self._text) + blocks.weight(footer)
        few_enough = len(footer) <= blocks.MAX_BLOCKS
        return few_enough and weight <= MAX_MESSAGE_BYTES + FOOTER_BYTES

    def _slot(self, *, is_last: bool = False) -> Slot:
        return Slot(self._owner, self._place, str(self._part), is_last)

    def _tasks(self) -> dict[str, str]:
        """Return one status per tool, not per call, since each adds to the message's size."""
        self._stream.titles = {step.name: step.title for step in self._steps.values()}
        running_last = sorted(self._steps.values(), key=lambda step: step.state == "running")
        return {step.name: _TASK_STATUS[step.state] for step in running_last}
