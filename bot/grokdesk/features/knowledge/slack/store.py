"""What the feed remembers: its channels, how far each is read, and who listened when."""

import time
from collections.abc import Collection
from typing import Literal, NamedTuple

from grokdesk.db.database import Repository, decode, encode, read_only, transaction_on
from grokdesk.features.knowledge.index.entries import IN_CHANNEL
from grokdesk.records import Channel, Person
from grokdesk.slack.identity import Identity
from grokdesk.slack.pacing import CLOCK_SKEW_SECONDS

LEASE_SECONDS = 15
MAX_IDS = 500  # in one statement

_LOCK = "knowledge_feed"
_LISTENERS_LOCK = "knowledge_listeners"

State = Literal["followed", "excluded", "dropping"]


class Tracked(NamedTuple):
    """A channel that the bot is in. A sweep reads its history, newest first."""

    id: str
    name: str
    state: State
    invitation: str  # the key of the request that says it is indexed
    caught_up_at: float  # when its newest messages were last read
    sweep_started_at: float  # 0 between sweeps
    sweep_before: str  # the oldest ts that this sweep has read
    swept_at: float  # when the last finished sweep started


class Thread(NamedTuple):
    """A thread as it was when last read."""

    channel: str
    ts: str
    replies: int
    latest_reply: str


_TRACKED = f"select {', '.join(Tracked._fields)} from knowledge_feed_channels"
_THREADS = f"select {', '.join(Thread._fields)} from knowledge_feed_threads"


class FeedStore(Repository):
    @read_only
    def identity(self) -> Identity | None:
        """The bot and its workspace, as of the last time that Slack was read."""
        body = self.db.value("select bot from knowledge_feed")
        return decode(Identity, body) if body else None

    @transaction_on(_LOCK)
    def save_identity(self, me: Identity) -> None:
        self.db.defer(
            "insert into knowledge_feed (id, bot) values (1, ?)"
            " on conflict (id) do update set bot = excluded.bot",
            encode(me),
        )

    @transaction_on(_LOCK)
    def lease(self, holder: str) -> bool:
        """Take or renew the right to sweep, unless another process has it."""
        now = time.time()
        return bool(
            self.db.execute(
                "update knowledge_feed set holder = ?, leased_at = ?"
                " where holder = ? or leased_at not between ? and ?",
                *(holder, now, holder, now - LEASE_SECONDS, now + LEASE_SECONDS),
            )
        )

    @transaction_on(_LOCK)
    def release(self, holder: str) -> None:
        self.db.defer("update knowledge_feed set leased_at = 0 where holder = ?", holder)

    @read_only
    def channel(self, id: str) -> Tracked | None:
        return next((Tracked(**row) for row in self.db.rows(f"{_TRACKED} where id = ?", id)), None)

    @read_only
    def channels(self) -> list[Tracked]:
        return [Tracked(**row) for row in self.db.rows(_TRACKED)]

    async def backfilling(self) -> list[str]:
        """The channels that have yet to be read to their beginning."""
        return [c.id for c in await self.channels() if c.state == "followed" and not c.swept_at]

    @transaction_on(_LOCK)
    def follow(self, id: str, name: str) -> None:
        self.db.defer(
            "insert into knowledge_feed_channels (id, name, state) values (?, ?, 'followed')"
            " on conflict (id) do update set name = excluded.name",
            *(id, name),
        )

    @transaction_on(_LOCK)
    def start_dropping(self, id: str) -> None:
        """Stop following a channel. The mark outlasts a crash, so that the drop is finished."""
        self.db.defer("update knowledge_feed_channels set state = 'dropping' where id = ?", id)

    @transaction_on(_LOCK)
    def remove(self, id: str, *, excluded_as: str = "") -> None:
        self.db.defer("delete from knowledge_feed_threads where channel = ?", id)
        self.db.defer("delete from knowledge_feed_channels where id = ?", id)
        if excluded_as:
            self.db.defer_insert(
                "knowledge_feed_channels", id=id, name=excluded_as, state="excluded"
            )

    @transaction_on(_LOCK)
    def claim_invitation(self, id: str, key: str) -> bool:
        """Whether this request is the one to tell a followed channel that it is indexed."""
        return bool(
            self.db.execute(
                "update knowledge_feed_channels set invitation = ?"
                " where id = ? and state = 'followed' and invitation in ('', ?)",
                *(key, id, key),
            )
        )

    @transaction_on(_LOCK)
    def save_progress(self, old: Tracked, new: Tracked) -> None:
        """Does nothing if the channel was dropped meanwhile, or someone else has read on."""
        self.db.defer(
            "update knowledge_feed_channels"
            " set caught_up_at = ?, sweep_started_at = ?, sweep_before = ?, swept_at = ?"
            " where id = ? and sweep_started_at = ? and sweep_before = ?",
            *(new.caught_up_at, new.sweep_started_at, new.sweep_before, new.swept_at),
            *(old.id, old.sweep_started_at, old.sweep_before),
        )

    @read_only
    def threads(self, channel: str, oldest: str, before: str) -> set[Thread]:
        sql = f"{_THREADS} where channel = ? and ts >= ? and ts < ?"
        return {Thread(**row) for row in self.db.rows(sql, channel, oldest, before)}

    @read_only
    def stale_threads(self, gap: float, oldest: str, limit: int) -> list[Thread]:
        """The threads not read since the gap, the most recently active first."""
        sql = f"{_THREADS} where read_at < ? and latest_reply >= ? order by latest_reply desc"
        return [Thread(**row) for row in self.db.rows(f"{sql} limit ?", gap, oldest, limit)]

    @transaction_on(_LOCK)
    def save_thread(self, thread: Thread, read_at: float) -> None:
        sql = "delete from knowledge_feed_threads where channel = ? and ts = ?"
        self.db.defer(sql, thread.channel, thread.ts)
        sql = "select 1 from knowledge_feed_channels where id = ? and state = 'followed'"
        if thread.replies and self.db.value(sql, thread.channel):
            self.db.defer_insert("knowledge_feed_threads", **thread._asdict(), read_at=read_at)

    @read_only
    def newest_ts(self, channel: str) -> str:
        sql = f"select max(item) from knowledge_entries where {IN_CHANNEL}"
        return self.db.value(sql, channel) or ""

    @read_only
    def indexed(self, channel: str, oldest: str, before: str) -> list[tuple[str, str]]:
        """The thread and ts of each indexed message whose thread began in this range."""
        select = f"select thread, item from knowledge_entries where {IN_CHANNEL} and"
        span = channel, oldest, before
        top = self.db.rows(f"{select} item >= ? and item < ?", *span)
        replies = self.db.rows(f"{select} thread >= ? and thread < ?", *span)
        roots = [(row["item"], row["item"]) for row in top if not row["thread"]]
        return roots + [(row["thread"], row["item"]) for row in replies]

    @read_only
    def indexed_in_thread(self, channel: str, thread: str) -> list[str]:
        select = f"select item from knowledge_entries where {IN_CHANNEL} and"
        root = self.db.column(f"{select} item = ?", channel, thread)
        return root + self.db.column(f"{select} thread = ?", channel, thread)

    @read_only
    def names(self, users: Collection[str], channels: Collection[str]) -> dict[str, str]:
        """The names that the directory has for these people and public channels."""
        people = (decode(Person, body) for body in self._entries("people", users))
        rooms = (decode(Channel, body) for body in self._entries("channels", channels))
        return {p.id: p.name for p in people} | {c.id: c.name for c in rooms if not c.is_private}

    def _entries(self, kind: str, ids: Collection[str]) -> list[str]:
        listed, bodies = list(ids), []
        for start in range(0, len(listed), MAX_IDS):
            some = listed[start : start + MAX_IDS]
            bodies += self.db.column(
                "select body from directory where kind = ? and body is not null"
                f" and id in ({', '.join('?' * len(some))})",
                *(kind, *some),
            )
        return bodies


class Listeners(Repository):
    """The stretches of time in which each replica heard Slack's events."""

    @transaction_on(_LISTENERS_LOCK)
    def record(self, replica: str, since: float, until: float, failed_at: float) -> None:
        self.db.defer(
            "insert into knowledge_listeners (id, since, heard_at, failed_at) values (?, ?, ?, ?)"
            " on conflict (id) do update set since = excluded.since,"
            " heard_at = excluded.heard_at, failed_at = excluded.failed_at",
            *(replica, self._unbroken_since(since), until, failed_at),
        )
        # This row now holds all that the older ones could add.
        self.db.defer("delete from knowledge_listeners where heard_at < ?", until - 86_400)

    @read_only
    def unbroken_since(self, since: float) -> float:
        """When unbroken listening began: `since`, or earlier if replicas' stretches overlap it."""
        return self._unbroken_since(since)

    def _unbroken_since(self, since: float) -> float:
        rows = self.db.rows("select * from knowledge_listeners order by heard_at desc")
        for row in rows:
            if row["since"] < since <= row["heard_at"]:
                since = row["since"]
        latest = time.time() + CLOCK_SKEW_SECONDS  # any later time is from a wrong clock
        return max([since, *(row["failed_at"] for row in rows if row["failed_at"] < latest)])
