"""An answer on its way to a thread.

The model never waits for Slack. Its text gathers, and a task of our own passes it on.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.ports import NullProgress
from grokdesk.records import Footer, Step
from grokdesk.slack.blocks import Content
from grokdesk.slack.footer import footer_blocks
from grokdesk.slack.pacing import Pacer
from grokdesk.slack.pings import Defuser
from grokdesk.slack.sequence import MessageSequence
from grokdesk.slack.status import Status

APPEND_SECONDS = 0.7  # at least: more streams than one share the quota
STATUS_SECONDS = 0.5  # the status follows the stream's start, unless that takes longer

_THREAD_GONE = {"invalid_thread_ts", "thread_not_found"}
_NO_WAY_IN = _THREAD_GONE | {"channel_not_found", "not_in_channel", "is_archived"}


class SlackReply:
    def __init__(
        self, messages: MessageSequence, status: Status, pacer: Pacer, gone: Callable[[], None]
    ) -> None:
        self._messages = messages
        self._status = status
        self._pacer = pacer
        self._gone = gone
        self._has_thread = True
        self._defuser = Defuser()
        self._changed = asyncio.Event()
        self._urgent = asyncio.Event()  # the first words and the end wait for no interval
        self._status_due = asyncio.Event()
        self._is_ending = False
        self._pump = asyncio.create_task(self._run_pump())
        self._showing_status = asyncio.create_task(self._show_status())

    def write(self, text: str) -> None:
        self._messages.add_text(self._defuser.feed(text))
        self._changed.set()
        if not self._messages.has_shown_words:
            self._urgent.set()

    def show(self, step: Step) -> None:
        self._messages.add_step(step)
        self._changed.set()

    async def finish(self, footer: Footer) -> None:
        await self._stop_pump()
        if not self._has_thread:
            return await self.discard()
        self._messages.add_text(self._defuser.flush())
        preview = footer.notice.text if footer.notice else "Done."
        try:
            await self._messages.end(Content(preview, footer_blocks(footer)))
        except ChatRefused as refusal:
            await self._status.clear()
            if refusal.code not in _THREAD_GONE:
                raise
        return await self._status.clear()

    async def discard(self) -> None:
        await self._stop_pump()
        with suppress(ChatRefused):
            await self._messages.retract()
        await self._status.clear()

    async def aclose(self) -> None:
        self._pump.cancel()
        self._showing_status.cancel()
        await asyncio.gather(self._pump, self._showing_status, return_exceptions=True)

    async def _stop_pump(self) -> None:
        self._is_ending = True
        for event in (self._changed, self._urgent, self._status_due):
            event.set()
        await self._pump
        await self._showing_status

    async def _show_status(self) -> None:
        await _wait(self._status_due, STATUS_SECONDS)
        if not self._is_ending:
            await self._status.set()

    async def _run_pump(self) -> None:
        """Stream until the answer ends or Slack fails. `finish` delivers whatever is left."""
        try:
            with suppress(ChatUnavailable):
                await self._pass_on_changes()
        except ChatRefused as refusal:
            self._has_thread = refusal.code not in _THREAD_GONE
            if refusal.code in _NO_WAY_IN:
                self._gone()

    async def _pass_on_changes(self) -> None:
        while True:
            await _wait(self._changed, self._messages.seconds_left)
            if self._is_ending:
                return
            self._changed.clear()
            self._urgent.clear()
            if not await self._messages.advance():
                self._changed.set()
            if self._messages.has_shown_words and not self._is_ending:
                self._urgent.clear()
            if self._messages.is_streaming:
                self._status_due.set()
                await _wait(self._urgent, max(APPEND_SECONDS, await self._pacer.append_seconds()))


async def _wait(event: asyncio.Event, most_seconds: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(most_seconds):
            await event.wait()


class DeliveredReply(NullProgress):
    """Stands in for an answer that was already whole in Slack when the bot went down."""

    def __init__(self, status: Status) -> None:
        self._status = status

    async def finish(self, footer: Footer) -> None:
        await self._status.clear()

    async def discard(self) -> None:
        await self._status.clear()

    async def aclose(self) -> None:
        pass
