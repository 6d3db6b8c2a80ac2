"""An answer on its way to a thread.

The model never waits for Slack. Its text gathers, and a task of our own passes it on.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import Footer, Step
from grokdesk.slack.blocks import Content
from grokdesk.slack.footer import footer_blocks
from grokdesk.slack.pings import Defuser
from grokdesk.slack.sequence import MessageSequence
from grokdesk.slack.status import Status

APPEND_SECONDS = 0.7

_THREAD_GONE = {"invalid_thread_ts", "thread_not_found"}
_NO_WAY_IN = _THREAD_GONE | {"channel_not_found", "not_in_channel", "is_archived"}


class SlackReply:
    def __init__(self, messages: MessageSequence, status: Status, gone: Callable[[], None]) -> None:
        self._messages = messages
        self._status = status
        self._gone = gone
        self._has_thread = True
        self._defuser = Defuser()
        self._changed = asyncio.Event()
        self._ending = asyncio.Event()
        self._pump = asyncio.create_task(self._run_pump())

    def write(self, text: str) -> None:
        self._messages.add_text(self._defuser.feed(text))
        self._changed.set()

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
        await asyncio.gather(self._pump, return_exceptions=True)

    async def _stop_pump(self) -> None:
        self._ending.set()
        self._changed.set()
        await self._pump

    async def _run_pump(self) -> None:
        """Stream until the answer ends or Slack fails. `finish` delivers whatever is left."""
        await self._status.set()
        try:
            with suppress(ChatUnavailable):
                await self._pass_on_changes()
        except ChatRefused as refusal:
            self._has_thread = refusal.code not in _THREAD_GONE
            if refusal.code in _NO_WAY_IN:
                self._gone()

    async def _pass_on_changes(self) -> None:
        while await self._changed.wait() and not self._ending.is_set():
            self._changed.clear()
            if not await self._messages.advance():
                self._changed.set()
            if self._messages.is_streaming:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._ending.wait(), APPEND_SECONDS)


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
