"""Reads channels' history into the index: at first to fill it, and after each gap to mend it.

In order of urgency, a step reads a channel's newest messages, the next page of its history with
the threads that changed, or a thread that looks unchanged but may hold an edit.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import structlog

from grokdesk.db.database import Database
from grokdesk.errors import ChatRefused, StoreUnavailable
from grokdesk.features.knowledge.slack.channels import Channels
from grokdesk.features.knowledge.slack.gaps import is_before
from grokdesk.features.knowledge.slack.store import LEASE_SECONDS, FeedStore, Thread, Tracked
from grokdesk.features.knowledge.slack.writer import Writer
from grokdesk.records import Json
from grokdesk.runtime.leases import renewing
from grokdesk.slack.api import SlackApi
from grokdesk.slack.pacing import CLOCK_SKEW_SECONDS

PAGE_SIZE = 200
THREADS_PER_STEP = 5
LEASE_POLL_SECONDS = 1.0
REFUSED_SECONDS = 900  # before a channel that Slack would not let us read is tried again
END_OF_TIME = "9999999999.999999"  # timestamps have one length, so they compare as text

log = structlog.get_logger()


def as_ts(seconds: float) -> str:
    return f"{max(seconds, 0):017.6f}"


class Sweeper:
    """Its place is saved with each page and thread, so a restart or another replica reads on."""

    def __init__(
        self, api: SlackApi, db: Database, channels: Channels, writer: Writer, holder: str
    ) -> None:
        self._api = api
        self._store = FeedStore(db)
        self._channels = channels
        self._writer = writer
        self._holder = holder
        self._refused_until: dict[str, float] = {}

    @asynccontextmanager
    async def leased(self) -> AsyncIterator[None]:
        """Wait for the lease on sweeping, and hold it during the block."""
        await self._wait_for_lease()
        try:
            async with renewing(partial(self._store.lease, self._holder), every=LEASE_SECONDS / 3):
                yield
        finally:
            with suppress(StoreUnavailable):
                await self._store.release(self._holder)

    async def read_history(self, gap: float) -> bool:
        """Take one step through the history not read since the gap. False: none is left."""
        await self._wait_for_lease()  # it is lost if this process stalls
        followed = [each for each in await self._store.channels() if self._is_readable(each)]
        behind = [each for each in followed if is_before(each.caught_up_at, gap)]
        due = [each for each in followed if each.sweep_started_at or is_before(each.swept_at, gap)]
        if not (behind or due):
            return False
        # A first reading goes ahead of a second, and otherwise the newest page of any channel.
        channel = max(
            behind or due, key=lambda each: (not each.swept_at, each.sweep_before or END_OF_TIME)
        )
        async with self._unless_refused(channel.id):
            if behind and channel.sweep_started_at:
                await self._catch_up(channel)
            else:
                await self._advance(channel)
        return True

    async def reread_threads(self, gap: float, limit: int = THREADS_PER_STEP) -> bool:
        """Look for edited replies, of which the history gives no sign. False: none is left."""
        await self._wait_for_lease()
        readable = {each.id for each in await self._store.channels() if self._is_readable(each)}
        threads = await self._store.stale_threads(gap, self._oldest(), limit)
        for thread in threads:
            if thread.channel in readable:
                async with self._unless_refused(thread.channel):
                    await self._read_thread(thread)
            else:  # forgotten, so that the channel's next sweep reads it
                await self._store.save_thread(thread._replace(replies=0), 0)
        return bool(threads)

    async def _advance(self, old: Tracked) -> None:
        now = time.time()
        new = old if old.sweep_started_at else old._replace(sweep_started_at=now, caught_up_at=now)
        before = await self._read_page(old.id, self._oldest(), old.sweep_before)
        new = new._replace(sweep_before=before)
        if not before:
            new = new._replace(sweep_started_at=0, swept_at=new.sweep_started_at)
        await self._store.save_progress(old, new)

    async def _catch_up(self, old: Tracked) -> None:
        """Read what was said since an unfinished sweep began."""
        now, before = time.time(), ""
        oldest = max(self._oldest(), as_ts(min(old.caught_up_at, now) - CLOCK_SKEW_SECONDS))
        while before := await self._read_page(old.id, oldest, before):
            pass
        await self._store.save_progress(old, old._replace(caught_up_at=now))

    async def _read_page(self, channel: str, oldest: str, before: str) -> str:
        """Make the index match one page. Return where the next begins, or "" after the last."""
        # Whatever is indexed from here on may be too new for the page, and so is not missing.
        newest, asked_at = await self._store.newest_ts(channel), time.time()
        page = await self._history(channel, oldest, before)
        raws = {raw["ts"]: raw for raw in page["messages"]}
        has_more = bool(raws and page.get("has_more"))
        if has_more or page.get("is_limited"):  # a free plan hides old messages
            oldest = min(raws, default=END_OF_TIME)
        span = channel, oldest, before or END_OF_TIME
        kept = {each.ts for each in await self._writer.put(channel, list(raws.values()), asked_at)}
        threads = {
            ts: Thread(channel, ts, raw["reply_count"], raw.get("latest_reply", ts))
            for ts, raw in raws.items()
            if raw.get("reply_count")
        }
        gone = [
            ts
            for thread, ts in await self._store.indexed(*span)
            if ts <= newest and ts not in kept and (ts == thread or thread not in threads)
        ]
        await self._writer.remove(channel, gone)
        changed = set(threads.values()) - await self._store.threads(*span)
        for each in sorted(changed, key=lambda each: each.latest_reply, reverse=True):
            if not (current := await self._store.channel(channel)) or current.state != "followed":
                break
            await self._read_thread(each)
        return oldest if has_more else ""

    async def _history(self, channel: str, oldest: str, before: str) -> Json:
        """The next page that has messages, or else the last. Slack's may be empty."""
        window = {"oldest": oldest if float(oldest) else "", "latest": before or END_OF_TIME}
        cursor = ""
        while True:
            page = await self._api.call(
                "conversations.history", channel=channel, limit=PAGE_SIZE, cursor=cursor, **window
            )
            cursor = page.get("response_metadata", {}).get("next_cursor")
            if page["messages"] or not cursor:
                return page | {"has_more": bool(cursor or page.get("has_more"))}

    async def _read_thread(self, thread: Thread) -> None:
        channel = thread.channel
        known, asked_at = await self._store.indexed_in_thread(channel, thread.ts), time.time()
        pages = self._api.pages("conversations.replies", "messages", channel=channel, ts=thread.ts)
        try:
            raws = {raw["ts"]: raw async for raw in pages}
        except ChatRefused as refusal:
            if refusal.code != "thread_not_found":
                raise
            raws = {}
        kept = {each.ts for each in await self._writer.put(channel, list(raws.values()), asked_at)}
        await self._writer.remove(channel, set(known) - kept)
        root = raws.get(thread.ts, {})
        counted = thread._replace(
            replies=root.get("reply_count", 0), latest_reply=root.get("latest_reply", thread.ts)
        )
        await self._store.save_thread(counted, asked_at)

    def _oldest(self) -> str:
        return as_ts(self._writer.settings.oldest(time.time()))

    def _is_readable(self, channel: Tracked) -> bool:
        is_refused = time.monotonic() < self._refused_until.get(channel.id, 0)
        return channel.state == "followed" and not is_refused

    @asynccontextmanager
    async def _unless_refused(self, channel: str) -> AsyncIterator[None]:
        """Keep one channel's refusal from holding up the others."""
        try:
            yield
        except ChatRefused as refusal:
            with suppress(ChatRefused):
                await self._channels.refresh(channel)
            if await self._store.channel(channel):
                log.warning("Slack refuses a channel's history", channel=channel, code=refusal.code)
                self._refused_until[channel] = time.monotonic() + REFUSED_SECONDS

    async def _wait_for_lease(self) -> None:
        while not await self._store.lease(self._holder):  # noqa: ASYNC110
            await asyncio.sleep(LEASE_POLL_SECONDS)
