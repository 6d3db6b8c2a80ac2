"""One natively streamed message."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import Json, Person
from grokdesk.slack.api import NotNow, SlackApi, Uncertain
from grokdesk.slack.footer import title_at_work
from grokdesk.slack.pacing_quotas import APPEND, START, STOP
from grokdesk.slack.poster import Slot
from grokdesk.slack.posts import Posts
from grokdesk.slack.status import Status

MAX_STREAM_SECONDS = 240.0  # Slack ends one after about five minutes, busy or not


class StreamClosed(Exception):
    """Slack ended the message. It holds what had been sent, and takes no more."""


class StreamExpired(StreamClosed):
    """It ran out of time, and Slack shows it as broken."""


class Stream:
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
        """Until a stream that has started must be stopped."""
        return self._started_at + MAX_STREAM_SECONDS - time.monotonic()

    async def show(self, slot: Slot, text: str, tasks: dict[str, str]) -> None:
        """Bring the message up to this text and these tasks, starting it if need be."""
        text = text if text.strip() else ""
        if not (chunks := self._chunks(text, tasks)):
            return
        if self.ts:
            with _closing_noticed():
                await self._api.once(APPEND, channel=slot.place.channel, ts=self.ts, chunks=chunks)
        else:
            await self._start(slot, chunks)
        self.shown, self._tasks = len(text), self._tasks | tasks

    async def stop(
        self, slot: Slot, text: str, tasks: dict[str, str], blocks: Sequence[Json]
    ) -> None:
        if not slot.is_last:  # Slack would show them as failed
            running = (name for name, status in self._tasks.items() if status == "in_progress")
            tasks = dict.fromkeys(running, "complete")
        with _closing_noticed():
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
        if not await self._api.pacer.reserve(slot.owner, START, STOP):
            raise NotNow("no quota is left for another stream")
        await self._posts.begin(slot.key, slot.owner, slot.place, streamed=True)
        self._started_at = time.monotonic()
        try:
            started = await self._api.once(
                START,
                holder=slot.owner,
                channel=slot.place.channel,
                thread_ts=slot.place.thread,
                recipient_user_id=self._recipient.id,
                recipient_team_id=self._recipient.team,
                chunks=chunks,
            )
        except (ChatRefused, ChatUnavailable) as error:
            if isinstance(error, Uncertain):
                self._status.is_set = True
            else:
                await self._posts.drop(slot.key)
            raise
        self.ts = started["ts"]
        self._status.is_set = True  # removing a stream that broke leaves it so
        await self._posts.record(slot.key, self.ts, complete=False)

    def _chunks(self, text: str, tasks: dict[str, str]) -> list[Json]:
        new_text = text[self.shown :]
        updates = [
            {"type": "task_update", "id": name, "title": title_at_work(name), "status": status}
            for name, status in tasks.items()
            if self._tasks.get(name) != status
        ]
        return updates + ([{"type": "markdown_text", "text": new_text}] if new_text else [])


@contextmanager
def _closing_noticed() -> Iterator[None]:
    try:
        yield
    except ChatRefused as refusal:
        if refusal.code == "message_not_in_streaming_state":
            raise StreamExpired from refusal
        if refusal.code == "stopped_by_user":
            raise StreamClosed from refusal
        raise
