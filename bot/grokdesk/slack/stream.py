"""Writes one message as its text arrives.

`Stream` does so, or `Draft` when Slack has no stream to give. `Status` shows that the bot is
working, which a stream also sets and clears.
"""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.links import disable_links
from grokdesk.records import Json, Person, ThreadRef
from grokdesk.slack import blocks
from grokdesk.slack.api import ResponseLost, RetryLater, SlackApi
from grokdesk.slack.blocks import Content, task_title
from grokdesk.slack.markdown import (
    escape_pings,
)
from grokdesk.slack.pacing import APPEND, DELETE, START, STATUS, STOP, UPDATE
from grokdesk.slack.poster import Post, Poster, Posts, Slot, remove_message, undone_if_taken_over

MAX_STREAM_SECONDS = 240.0  # Slack ends one after about five minutes, busy or not

RENAME = "agents.sessions.rename"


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
            async with undone_if_taken_over(self.clear_if_late):
                with suppress(ChatRefused, ChatUnavailable):
                    await self._api.counted(
                        STATUS, status="processing", title=self._title, **self._arguments
                    )
                await self._api.pacer.fence()

    async def clear_if_late(self) -> None:
        """Clear a status that is no longer stored, since nobody else will."""
        if not await self._posts.of(self._key):
            await self._api.call(STATUS, status="active", **self._arguments)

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
            self.is_set = bool(await self._posts.of(self._key))
        if self.is_set:
            with suppress(ChatRefused):
                await self._api.call(STATUS, holder=self._owner, status="active", **self._arguments)
            self.is_set = False
        if self._is_stored or not self._is_first_attempt:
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
        self.titles: dict[str, str] = {}  # of the tasks whose names do not make one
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
        async with undone_if_taken_over(partial(self._take_back, slot)):
            await self._posts.record(slot.key, self.ts, complete=False)

    async def _take_back(self, slot: Slot) -> None:
        post = Post(slot.key, slot.owner, slot.place, True, self.ts, False, time.time())
        await remove_message(self._api, post, self.ts)
        await self._status.clear_if_late()

    def _title(self, name: str) -> str:
        return self.titles.get(name) or task_title(name)

    def _chunks(self, text: str, tasks: dict[str, str]) -> list[Json]:
        new_text = text[self.shown :]
        updates = [
            {"type": "task_update", "id": name, "title": self._title(name), "status": status}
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
