"""Buffers the model's answer and streams it into a thread, so the model never waits for Slack."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.ports import NullProgress, Reply
from grokdesk.records import Footer, Json, Person, Request, Step
from grokdesk.slack.blocks import Content, footer_blocks
from grokdesk.slack.markdown import (
    PingEscaper,
)
from grokdesk.slack.message_sequence import THREAD_GONE, UNREACHABLE, MessageSequence
from grokdesk.slack.pacing import APPEND, DELETE, STOP, UPDATE, Pacer
from grokdesk.slack.poster import Poster
from grokdesk.slack.stream import Status, Stream

Buttons = Callable[[], Awaitable[list[Json]]]  # asked for when the answer ends

APPEND_SECONDS = 0.7  # the minimum: it grows when streams share the quota
DRAFT_SECONDS = 1.0  # with no stream, an answer that ends within this is just posted
STATUS_SECONDS = 0.5  # an answer that ends within this needs no status


class SlackReply:
    """Buffers an answer, and streams it from a background task.

    `on_gone` is called if the thread or its channel can no longer be reached.
    """

    def __init__(
        self,
        messages: MessageSequence,
        status: Status,
        pacer: Pacer,
        on_gone: Callable[[], None],
        buttons: Buttons | None = None,
    ) -> None:
        self._buttons = buttons
        self._messages = messages
        self._status = status
        self._pacer = pacer
        self._on_gone = on_gone
        self._thread_exists = True
        self._has_text = False
        self._pings = PingEscaper()
        self._changed = asyncio.Event()
        self._urgent = asyncio.Event()  # the first words and the end wait for no interval
        self._ending = asyncio.Event()
        self._streaming_task = asyncio.create_task(self._stream_until_end())
        self._status_task = asyncio.create_task(self._show_status())

    def write(self, text: str) -> None:
        self._has_text = True
        self._messages.add_text(self._pings.feed(text))
        self._changed.set()
        if not self._messages.has_shown_words:
            self._urgent.set()

    def show(self, step: Step) -> None:
        self._messages.add_step(step)
        self._changed.set()

    async def finish(self, footer: Footer) -> None:
        await self._stop_tasks()
        if not self._thread_exists:
            return await self.discard()
        self._messages.add_text(self._pings.flush())
        preview = footer.notice.text if footer.notice else "Done."
        buttons = await self._buttons() if self._buttons else []
        under = [*footer_blocks(footer), *buttons, *self._messages.poster.extras(footer.answers)]
        try:
            if self._has_text or under:
                await self._messages.end(Content(preview, under))
            else:  # a card follows, and the answer after it lists the steps
                await self._messages.retract()
        except ChatRefused as refusal:
            await self._status.clear()
            if refusal.code not in THREAD_GONE:
                raise
            return None
        await self._status.clear()
        return await self._status.give_title()

    async def discard(self) -> None:
        await self._stop_tasks()
        with suppress(ChatRefused):
            await self._messages.retract()
        await self._status.clear()

    async def aclose(self) -> None:
        self._streaming_task.cancel()
        self._status_task.cancel()
        await asyncio.gather(self._streaming_task, self._status_task, return_exceptions=True)

    async def _stop_tasks(self) -> None:
        for event in (self._ending, self._changed, self._urgent):
            event.set()
        await self._streaming_task
        await self._status_task

    async def _show_status(self) -> None:
        await _wait(self._ending, STATUS_SECONDS)
        if not self._ending.is_set():
            await self._status.set()

    async def _stream_until_end(self) -> None:
        """Stream until the answer ends or Slack fails. `finish` delivers whatever is left."""
        try:
            with suppress(ChatUnavailable):
                await self._send_changes()
        except ChatRefused as refusal:
            self._thread_exists = refusal.code not in THREAD_GONE
            if refusal.code in UNREACHABLE:
                self._on_gone()

    async def _send_changes(self) -> None:
        while True:
            await _wait(self._changed, self._messages.seconds_left)
            if self._ending.is_set():
                return
            self._changed.clear()
            self._urgent.clear()
            if not await self._messages.advance():
                self._changed.set()
            if self._messages.has_shown_words and not self._ending.is_set():
                self._urgent.clear()
            if self._messages.is_streaming:
                await self._pause(self._urgent, APPEND, shared_by=STOP)
            elif self._messages.is_drafting and self._messages.has_shown_words:
                await self._pause(self._ending, UPDATE, shared_by=DELETE)
            elif self._messages.is_drafting:
                await _wait(self._ending, DRAFT_SECONDS)

    async def _pause(self, until: asyncio.Event, method: str, *, shared_by: str) -> None:
        """Wait for this answer's next share of a quota."""
        await _wait(until, APPEND_SECONDS)  # first, so that answers that began together all count
        if not until.is_set():
            seconds = await self._pacer.interval(method, shared_by=shared_by)
            await _wait(until, seconds - APPEND_SECONDS)


class DeliveredReply(NullProgress):
    """The reply for an answer that was fully delivered before a restart. It sends nothing."""

    def __init__(self, status: Status) -> None:
        self._status = status

    async def finish(self, footer: Footer) -> None:
        await self._status.clear()

    async def discard(self) -> None:
        await self._status.clear()

    async def aclose(self) -> None:
        pass


async def begin_reply(
    poster: Poster,
    request: Request,
    asker: Person,
    on_gone: Callable[[], None],
    title: str = "",
    buttons: Buttons | None = None,
) -> Reply:
    """Start the reply to a request, first deleting what an interrupted attempt left."""
    api, posts, owner = poster.api, poster.posts, f"reply:{request.key}"
    status = Status(api, posts, owner, request.place, title)
    if request.is_first_attempt:
        status.presume_new()
    elif await posts.of(owner):
        # An answer that was interrupted may not come out the same, so it starts over.
        await status.presume_set()
        with suppress(ChatRefused):
            if not await poster.retract(owner, unless_whole=True):
                return DeliveredReply(status)
    recipient = replace(asker, team=asker.team or poster.me.team)
    new_stream = partial(Stream, api, posts, status, recipient)
    messages = MessageSequence(owner, request.place, poster, new_stream)
    return SlackReply(messages, status, api.pacer, on_gone, buttons)


async def _wait(event: asyncio.Event, max_seconds: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(max_seconds):
            await event.wait()
