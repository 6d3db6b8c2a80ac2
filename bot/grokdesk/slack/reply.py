"""Streams an answer into a Slack thread.

`SlackReply` buffers the model's text, so the model never waits for Slack. `MessageSequence` divides
it among messages. `Stream` writes one of them, or `Draft` does when Slack has no stream to give.
`Status` shows that the bot is working.
"""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.links import disable_links
from grokdesk.ports import NullProgress, Reply
from grokdesk.records import Footer, Json, Person, Request, Step, ThreadRef
from grokdesk.slack import blocks
from grokdesk.slack.api import ResponseLost, RetryLater, SlackApi
from grokdesk.slack.blocks import Content, footer_blocks, task_title
from grokdesk.slack.markdown import (
    MAX_MESSAGE_BYTES,
    PingEscaper,
    carry_over,
    closed_at,
    cut,
    escape_pings,
    size,
    streamable,
)
from grokdesk.slack.pacing import APPEND, DELETE, START, STATUS, STOP, UPDATE, Pacer
from grokdesk.slack.poster import Poster, Posts, Slot

MAX_STREAM_SECONDS = 240.0  # Slack ends one after about five minutes, busy or not

FOOTER_BYTES = 1000  # room for a footer under a full message

RENAME = "agents.sessions.rename"

Buttons = Callable[[], Awaitable[list[Json]]]  # asked for when the answer ends

_NO_FOOTER = Content("", ())
_TASK_STATUS = {"running": "in_progress", "done": "complete", "failed": "error"}

APPEND_SECONDS = 0.7  # the minimum: it grows when streams share the quota
DRAFT_SECONDS = 1.0  # with no stream, an answer that ends within this is just posted
STATUS_SECONDS = 0.5  # an answer that ends within this needs no status

_THREAD_GONE = {"invalid_thread_ts", "thread_not_found"}
_UNREACHABLE = _THREAD_GONE | {"channel_not_found", "not_in_channel", "is_archived"}


class Status:
    """A thread's title, and its "working" status, which also shows Slack's stop button.

    It is stored before it is set, so that a run after a crash knows to clear it.
    """

    def __init__(
        self, api: SlackApi, posts: Posts, owner: str, place: ThreadRef, title: str = ""
    ) -> None:
        self._title = title
        self.has_session = False  # a status or a stream has begun Slack's session for the thread
        self.is_set: bool | None = None  # None until known: the database may say that it is
        self._api = api
        self._posts = posts
        self._owner = owner
        self._place = place
        self._key = f"status:{owner}"
        self._is_stored = False
        self._is_first_attempt = False
        self._arguments = {"channel_id": place.channel, "thread_ts": place.thread}

    def presume_new(self) -> None:
        """Note that no earlier attempt can have left a status or a reservation."""
        self.is_set, self._is_first_attempt = False, True

    async def set(self) -> None:
        """Show it, if there is quota to clear it too."""
        to_clear = [] if self.is_set else [STATUS]  # an open stream clears it by stopping
        if await self._api.pacer.reserve(self._owner, *to_clear, take=STATUS):
            await self.presume_set()
            with suppress(ChatRefused, ChatUnavailable):
                await self._api.counted(
                    STATUS, status="processing", title=self._title, **self._arguments
                )

    async def give_title(self) -> None:
        """Set the title, if quota is to spare. A status takes one only if it begins the session."""
        if not self._title:
            return
        named: Json = {"title": self._title, **self._arguments}
        with suppress(ChatRefused, ChatUnavailable):
            if self.has_session:
                await self._api.once(RENAME, **named)
            else:
                await self._api.once(STATUS, optional=True, status="active", **named)

    async def presume_set(self) -> None:
        """Record that the status may be showing, so that `clear` will clear it."""
        self.is_set = self._is_stored = self.has_session = True
        await self._posts.begin(self._key, self._key, self._place)

    async def clear(self) -> None:
        """Clear the status, and release the answer's reserved calls. This is its last step."""
        if self.is_set is None:
            self.is_set = self._is_stored = bool(await self._posts.of(self._key))
        if self.is_set:
            with suppress(ChatRefused):
                await self._api.call(STATUS, holder=self._owner, status="active", **self._arguments)
            self.is_set = False
        if self._is_stored:
            await self._posts.drop(self._key)
        if not self._is_first_attempt or self._api.pacer.has_reserved(self._owner):
            await self._api.pacer.release(self._owner)


class StreamClosed(Exception):
    """Slack ended the message. It holds what had been sent, and takes no more."""


class StreamExpired(StreamClosed):
    """The stream ran out of time, and Slack shows it as broken."""


class Stream:
    """One message, written through Slack's streaming methods."""

    def __init__(self, api: SlackApi, posts: Posts, status: Status, recipient: Person) -> None:
        self.ts = ""
        self.shown = 0  # characters of the message's text
        self._api = api
        self._posts = posts
        self._status = status
        self._recipient = recipient
        self._tasks: dict[str, str] = {}
        self._started_at = 0.0

    @property
    def seconds_left(self) -> float:
        """The time until a started stream must be stopped."""
        return self._started_at + MAX_STREAM_SECONDS - time.monotonic()

    async def show(self, slot: Slot, text: str, tasks: dict[str, str]) -> None:
        """Bring the message up to this text and these tasks, starting it if need be."""
        text = text if text.strip() else ""
        if not (chunks := self._chunks(text, tasks)):
            return
        if self.ts:
            with _detect_closed_stream():
                await self._api.once(
                    APPEND,
                    optional=bool(self.shown),
                    channel=slot.place.channel,
                    ts=self.ts,
                    chunks=chunks,
                )
        else:
            await self._start(slot, chunks)
        self.shown, self._tasks = len(text), self._tasks | tasks

    async def stop(
        self, slot: Slot, text: str, tasks: dict[str, str], blocks: Sequence[Json]
    ) -> None:
        """Send the remaining text and end the message, with `blocks` below it."""
        if not slot.is_last:  # Slack would show them as failed
            running = (name for name, status in self._tasks.items() if status == "in_progress")
            tasks = dict.fromkeys(running, "complete")
        with _detect_closed_stream():
            await self._api.send(
                STOP,
                holder=slot.owner,
                channel=slot.place.channel,
                ts=self.ts,
                chunks=self._chunks(text, tasks) or None,
                blocks=list(blocks) or None,
                metadata=slot.metadata,
                session_status="active" if slot.is_last else "processing",
            )
        self._status.is_set = not slot.is_last
        await self._posts.record(slot.key, self.ts)

    async def _start(self, slot: Slot, chunks: list[Json]) -> None:
        if not await self._api.pacer.reserve(slot.owner, STOP, take=START):
            raise RetryLater("no quota is left for another stream")
        await self._posts.begin(slot.key, slot.owner, slot.place, streamed=True)
        self._started_at = time.monotonic()
        try:
            started = await self._api.counted(
                START,
                channel=slot.place.channel,
                thread_ts=slot.place.thread,
                recipient_user_id=self._recipient.id,
                recipient_team_id=self._recipient.team,
                chunks=chunks,
            )
        except (ChatRefused, ChatUnavailable) as error:
            if isinstance(error, ResponseLost):
                self._status.is_set = True
            else:
                await self._posts.drop(slot.key)
            raise
        self.ts = started["ts"]
        self._status.has_session = True
        self._status.is_set = True  # a stream sets it, and deleting the stream does not clear it
        await self._posts.record(slot.key, self.ts, complete=False)

    def _chunks(self, text: str, tasks: dict[str, str]) -> list[Json]:
        new_text = text[self.shown :]
        updates = [
            {"type": "task_update", "id": name, "title": task_title(name), "status": status}
            for name, status in tasks.items()
            if self._tasks.get(name) != status
        ]
        return updates + ([{"type": "markdown_text", "text": new_text}] if new_text else [])


@contextmanager
def _detect_closed_stream() -> Iterator[None]:
    try:
        yield
    except ChatRefused as refusal:
        if refusal.code == "message_not_in_streaming_state":
            raise StreamExpired from refusal
        if refusal.code == "stopped_by_user":
            raise StreamClosed from refusal
        raise


class Draft:
    """One message, posted with its first words and then updated.

    An update cannot be told not to unfurl, so none has a live link. A draft that an update cannot
    finish is deleted, by a call reserved at its start, and the message is posted whole.
    """

    def __init__(self, poster: Poster, slot: Slot) -> None:
        self.ts = ""
        self._poster = poster
        self._slot = replace(slot, part=f"{slot.part}.draft")
        self._shown = ""
        self._may_exist = False
        self._is_broken = False

    async def show(self, text: str) -> None:
        """Bring the message up to this text, posting it if need be."""
        if not text.strip() or text == self._shown:
            return
        inert = _without_links(text)
        content = Content(inert, [blocks.markdown(inert)])
        if self.ts:
            await self._update(self._slot, content)
        elif await self._poster.api.pacer.reserve(self._slot.owner, DELETE, optional=True):
            self._may_exist = True
            self.ts = await self._poster.post(self._slot, content)
        else:
            raise RetryLater("no quota is left for another draft")
        self._shown = text

    async def finish(self, text: str, after: Sequence[Json], *, is_last: bool) -> bool:
        """Give the message its final text. If that fails, delete it and return False."""
        if self.ts and not self._is_broken and text.strip() and not _has_links(text, after):
            await self._poster.posts.record(self._slot.key, self.ts)  # it may be private by now
            content = Content(text, [blocks.markdown(text), *after])
            with suppress(ChatRefused, ChatUnavailable):
                await self._update(replace(self._slot, is_last=is_last), content)
                return True
        if self._may_exist:
            await self._poster.abandon(self._slot)
            self.ts, self._may_exist = "", False
        return False

    async def _update(self, slot: Slot, content: Content) -> None:
        try:
            await self._poster.api.once(
                UPDATE,
                optional=True,
                channel=slot.place.channel,
                ts=self.ts,
                metadata=slot.metadata,
                parse="none",  # or Slack would link an address in the preview
                **content.arguments(),
            )
        except ResponseLost:
            self._is_broken = True  # it could yet arrive, and undo a later update
            raise


def _without_links(text: str) -> str:
    return escape_pings(disable_links(text, ())).replace("://", ":\u200b//")


def _has_links(text: str, footer: Sequence[Json]) -> bool:
    return _without_links(text) != text or "://" in json.dumps(footer)


class MessageSequence:
    """The messages of one answer: streamed, or else drafted, or else posted whole."""

    def __init__(
        self, owner: str, place: ThreadRef, poster: Poster, new_stream: Callable[[], Stream]
    ) -> None:
        self._owner = owner
        self._place = place
        self._poster = poster
        self._new_stream = new_stream
        self._may_stream = True
        self.is_drafting = False
        self._pending: list[str] = []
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
        self._pending.append(text)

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
        except RetryLater:
            self.is_drafting = not self._stream.ts
            return False
        except ChatRefused as refusal:
            if self._stream.ts or refusal.code in _UNREACHABLE:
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
                self._text += "".join(self._pending)
                self._pending.clear()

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
            await self._poster.post_markdown(slot, text, footer.blocks)
        elif footer.blocks:
            await self._poster.post(slot, footer)
        else:
            await self._poster.abandon(slot)
        return True

    async def _carry_over(self, closed: StreamClosed | None = None) -> None:
        """Continue in a new message. Delete the old one if it expired or has no text."""
        if kept := 0 if isinstance(closed, StreamExpired) else self._stream.shown:
            return self._begin_message(carry_over(self._text, kept))
        await self._poster.abandon(self._slot())
        return self._begin_message(self._text)

    def _begin_message(self, text: str) -> None:
        self._part += 1
        self._text = text
        self._stream = self._new_stream()
        self._draft = Draft(self._poster, self._slot())
        self._is_expiring = False
        self._steps = {key: step for key, step in self._steps.items() if step.state == "running"}

    def _has_room_for(self, footer: Content) -> bool:
        weight = size(self._text) + blocks.weight(footer.blocks)
        few_enough = len(footer.blocks) <= blocks.MAX_BLOCKS
        return few_enough and weight <= MAX_MESSAGE_BYTES + FOOTER_BYTES

    def _slot(self, *, is_last: bool = False) -> Slot:
        return Slot(self._owner, self._place, str(self._part), is_last)

    def _tasks(self) -> dict[str, str]:
        """Return one status per tool, not per call, since each adds to the message's size."""
        running_last = sorted(self._steps.values(), key=lambda step: step.state == "running")
        return {step.name: _TASK_STATUS[step.state] for step in running_last}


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
        under = [*footer_blocks(footer), *buttons]
        try:
            if self._has_text or under:
                await self._messages.end(Content(preview, under))
            else:  # a card follows, and the answer after it lists the steps
                await self._messages.retract()
        except ChatRefused as refusal:
            await self._status.clear()
            if refusal.code not in _THREAD_GONE:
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
            self._thread_exists = refusal.code not in _THREAD_GONE
            if refusal.code in _UNREACHABLE:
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
