"""An answer on its way to a thread: streamed while Slack allows it, posted whole otherwise.

The model never waits for Slack. Its text gathers here, and a task of our own passes it on.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import Footer, Json, Place, Step
from grokdesk.slack import blocks
from grokdesk.slack.api import NotNow
from grokdesk.slack.footer import footer_blocks
from grokdesk.slack.pings import Defuser
from grokdesk.slack.poster import Poster, Slot
from grokdesk.slack.splitting import MESSAGE_BYTES, carry_over, cut, size, streamable
from grokdesk.slack.status import Status
from grokdesk.slack.stream import Stream, StreamClosed

APPEND_SECONDS = 0.7
FOOTER_BYTES = 1000  # what a full message can still take

_THREAD_GONE = {"invalid_thread_ts", "thread_not_found"}
_NO_WAY_IN = _THREAD_GONE | {"channel_not_found", "not_in_channel", "is_archived"}
_TASK_STATUS = {"running": "in_progress", "done": "complete", "failed": "error"}


class SlackReply:
    def __init__(
        self,
        owner: str,
        place: Place,
        poster: Poster,
        status: Status,
        new_stream: Callable[[], Stream],
        gone: Callable[[], None],
    ) -> None:
        self._owner = owner
        self._place = place
        self._poster = poster
        self._status = status
        self._new_stream = new_stream
        self._gone = gone
        self._defuser = Defuser()
        self._arrived: list[str] = []
        self._steps: dict[str, Step] = {}
        # The message being written:
        self._part = 0
        self._text = ""
        self._stream = new_stream()
        self._may_stream = True
        self._changed = asyncio.Event()
        self._ending = asyncio.Event()
        self._pump = asyncio.create_task(self._pass_on())

    def write(self, text: str) -> None:
        self._arrived.append(self._defuser.feed(text))
        self._changed.set()

    def show(self, step: Step) -> None:
        self._steps[step.id] = step
        self._changed.set()

    async def finish(self, footer: Footer) -> None:
        await self._stop_pump()
        self._arrived.append(self._defuser.flush())
        try:
            await self._deliver_rest(footer_blocks(footer), footer)
        except ChatRefused as refusal:
            await self._status.clear()
            if refusal.code not in _THREAD_GONE:
                raise
        await self._status.clear()

    async def discard(self) -> None:
        await self._stop_pump()
        with suppress(ChatRefused):
            await self._poster.retract(self._owner)
        await self._status.clear()

    async def aclose(self) -> None:
        self._pump.cancel()
        await asyncio.gather(self._pump, return_exceptions=True)

    async def _stop_pump(self) -> None:
        self._ending.set()
        self._changed.set()
        await self._pump

    async def _pass_on(self) -> None:
        await self._status.set()
        while self._may_stream and await self._changed.wait() and not self._ending.is_set():
            self._changed.clear()
            try:
                await self._end_full_messages()
                if self._may_stream:
                    await self._stream_more()
            except (ChatRefused, ChatUnavailable) as error:
                self._may_stream = False
                if isinstance(error, ChatRefused) and error.code in _NO_WAY_IN:
                    self._gone()
            if self._stream.ts:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._ending.wait(), APPEND_SECONDS)
            if self._ending.is_set():
                return

    async def _stream_more(self) -> None:
        text = self._text[: max(self._stream.shown, streamable(self._text))]
        try:
            await self._stream.show(self._slot(is_last=False), text, self._tasks())
        except StreamClosed:
            self._next_message(carry_over(self._text, self._stream.shown))
            self._changed.set()
        except NotNow:
            if not self._stream.ts:
                raise
            self._changed.set()

    async def _deliver_rest(self, after: list[Json], footer: Footer) -> None:
        preview = footer.notice.text if footer.notice else "Done."
        while True:
            await self._end_full_messages()
            fits = size(self._text) + blocks.weight(after) <= MESSAGE_BYTES + FOOTER_BYTES
            if await self._end_message(self._text, "", after if fits else (), preview, fits):
                break
        groups = [] if fits else blocks.messages(after)
        for group in groups:
            await self._end_message("", "", group, preview, is_last=group is groups[-1])

    async def _end_full_messages(self) -> None:
        self._text += "".join(self._arrived)
        self._arrived.clear()
        while size(self._text) > MESSAGE_BYTES:
            await self._end_message(*cut(self._text, keep=self._stream.shown))

    async def _end_message(
        self,
        text: str,
        rest: str,
        after: Sequence[Json] = (),
        preview: str = "",
        is_last: bool = False,
    ) -> bool:
        """Complete the current message. False means that Slack had already ended it."""
        slot = self._slot(is_last=is_last)
        try:
            if not await self._stop_stream(slot, text, after):
                await self._post(slot, text, after, preview)
        except StreamClosed:
            self._next_message(carry_over(self._text, self._stream.shown))
            return False
        self._next_message(rest)
        return True

    async def _stop_stream(self, slot: Slot, text: str, after: Sequence[Json]) -> bool:
        if not (self._stream.ts and self._may_stream):
            return False
        try:
            await self._stream.stop(slot, text, self._tasks(), after)
        except (ChatRefused, ChatUnavailable):
            return False
        self._status.is_set = not slot.is_last
        return True

    async def _post(self, slot: Slot, text: str, after: Sequence[Json], preview: str) -> None:
        """Post the message whole. That replaces a stream that broke, whatever it came to hold."""
        if text.strip():
            await self._poster.post_markdown(slot, text, after)
        elif after:
            await self._poster.post(slot, blocks.Content(preview, after))
        else:
            await self._poster.abandon(slot)

    def _next_message(self, text: str) -> None:
        self._part += 1
        self._text = text
        self._stream = self._new_stream()
        self._steps = {key: step for key, step in self._steps.items() if step.state == "running"}

    def _slot(self, *, is_last: bool) -> Slot:
        return Slot(self._owner, self._place, str(self._part), is_last)

    def _tasks(self) -> dict[str, str]:
        """One line for each tool, however often it is called: they count against the size."""
        running_last = sorted(self._steps.values(), key=lambda step: step.state == "running")
        return {step.name: _TASK_STATUS[step.state] for step in running_last}


class DeliveredReply:
    """Stands in for an answer that was already whole in Slack when the bot went down."""

    def __init__(self, status: Status) -> None:
        self._status = status

    def write(self, text: str) -> None:
        pass

    def show(self, step: Step) -> None:
        pass

    async def finish(self, footer: Footer) -> None:
        await self._status.clear()

    async def discard(self) -> None:
        await self._status.clear()

    async def aclose(self) -> None:
        pass
