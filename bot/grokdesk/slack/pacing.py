"""Keeps calls within Slack's rate limits.

A holder is a piece of work, such as one answer. It reserves the calls that it needs to finish,
and nobody else can spend those.
"""

import asyncio
import hashlib
import json
import time
from bisect import bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar

from grokdesk.config import ManifestFile
from grokdesk.db.database import Database, Fenced
from grokdesk.runtime.tasks import FairSlots, current_user, time_limit_paused

T = TypeVar("T")

POST = "chat.postMessage"
START = "chat.startStream"
APPEND = "chat.appendStream"
STOP = "chat.stopStream"
UPDATE = "chat.update"
DELETE = "chat.delete"
STATUS = "agents.sessions.setStatus"
BUSY_NOTICE = "busy notice"  # our own quota: half of chat.postEphemeral's

# Calls reach Slack less evenly than they leave, so both of these keep a margin.
MINUTE = 62
POST_BURST = 4
HOLD_SECONDS = 900  # frees what a process that died had reserved
MAX_RETRY_AFTER_SECONDS = 3600
CLOCK_SKEW_SECONDS = 30  # between replicas
SPREAD_SECONDS = 15  # over which the answers being written share out what is left of a quota

_DEFAULT_PER_MINUTE = 100
_TIERS = {
    20: (START, STOP, "canvases.create", "conversations.list", "usergroups.list", "users.list"),
    50: (
        *(STATUS, BUSY_NOTICE, DELETE, UPDATE, "users.conversations"),
        *("canvases.access.set", "canvases.delete"),
        *("reactions.add", "agents.sessions.rename"),
        *(f"conversations.{verb}" for verb in ("history", "info", "open", "replies")),
    ),
    100: (
        *(APPEND, "chat.postEphemeral", "conversations.members", "users.info", "views.publish"),
        *("files.info", "files.getUploadURLExternal", "files.completeUploadExternal"),
    ),
}
PER_MINUTE = {method: limit for limit, methods in _TIERS.items() for method in methods}

MAX_SLEEP_SECONDS = 1  # a reservation may be given back at any time

_is_background = ContextVar("is_background", default=False)


@contextmanager
def low_priority() -> Iterator[None]:
    """Make these calls wait behind all others, and leave them most of each quota.

    Start no look-up here that a person's request might share, as the directory's are.
    """
    token = _is_background.set(True)
    try:
        yield
    finally:
        _is_background.reset(token)


@dataclass
class Window:
    """The recent and reserved calls of one quota."""

    uses: list[float] = field(default_factory=list)  # when each call stops counting, in order
    holds: list[tuple[str, float]] = field(default_factory=list)  # (holder, expiry)
    not_before: float = 0  # from Retry-After

    def encode(self) -> str:
        return json.dumps(vars(self) | {"uses": Counter(self.uses)})

    @classmethod
    def decode(cls, body: str) -> "Window":
        stored = json.loads(body)
        uses = Counter({float(at): count for at, count in Counter(stored.pop("uses")).items()})
        return cls(list(uses.elements()), **stored)


Change = Callable[[list[Window], float], T]


class Windows(Protocol):
    async def update(self, keys: Sequence[str], change: Change[T]) -> T:
        """Apply `change` to these windows and the current time, and save them, atomically."""


class LocalWindows:
    """Windows in memory, for a single process."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._windows: defaultdict[str, Window] = defaultdict(Window)

    async def update(self, keys: Sequence[str], change: Change[T]) -> T:
        return change([self._windows[key] for key in keys], self._clock())


@dataclass(frozen=True)
class _Update:
    keys: Sequence[str]
    change: Change[Any]
    caller: Context
    result: asyncio.Future[Any]


class SharedWindows:
    """Windows in the database, for replicas.

    Updates that arrive during one transaction share the next, so that a replica takes the lock
    once for all its turns. An update fails for work that another replica has taken over.
    """

    def __init__(self, db: Database, clock: Callable[[], float] = time.time) -> None:
        self._db = db
        self._clock = clock
        self._waiting: list[_Update] = []
        self._writer: asyncio.Task[None] | None = None

    async def update(self, keys: Sequence[str], change: Change[T]) -> T:
        result = asyncio.Future[T]()
        self._waiting.append(_Update(keys, change, copy_context(), result))
        if not self._writer or self._writer.done():
            self._writer = asyncio.create_task(self._write_batches(), context=Context())
        return await result

    async def _write_batches(self) -> None:
        while batch := [update for update in self._waiting if not update.result.cancelled()]:
            self._waiting = []
            try:
                outcomes = await self._db.run(partial(self._apply, batch), ["quotas"])
            except Exception as error:
                outcomes = [error] * len(batch)
            for update, outcome in zip(batch, outcomes, strict=True):
                if update.result.cancelled():
                    continue
                if isinstance(outcome, BaseException):
                    update.result.set_exception(outcome)
                else:
                    update.result.set_result(outcome)

    def _apply(self, batch: list[_Update]) -> list[Any]:
        """Return what came of each update: its value, or an error."""
        holds = [update.caller.run(self._db.still_held) for update in batch]
        keys = {key for update in batch for key in update.keys}
        reads = {key: self._db.defer("select body from quotas where key = ?", key) for key in keys}
        bodies = {key: read.value() or Window().encode() for key, read in reads.items()}
        windows = {key: Window.decode(body) for key, body in bodies.items()}
        now = self._clock()
        outcomes = [
            Fenced() if held and not held.value() else u.change([windows[k] for k in u.keys], now)
            for u, held in zip(batch, holds, strict=True)
        ]
        for key, window in windows.items():
            if (body := window.encode()) != bodies[key]:
                self._db.defer(
                    "insert into quotas (key, body) values (?, ?)"
                    " on conflict (key) do update set body = excluded.body",
                    key,
                    body,
                )
        return outcomes


@dataclass(frozen=True)
class Quota:
    """A rate limit: recent and reserved calls together never exceed `calls`."""

    calls: int
    seconds: float  # for which a call counts
    is_steady: bool = False  # calls expire one by one, as from a leaky bucket

    @classmethod
    def of(cls, method: str, factor: float) -> "Quota":
        if method == POST:
            return cls(max(1, int(POST_BURST * factor)), 1 / factor, is_steady=True)
        return cls(max(1, int(PER_MINUTE.get(method, _DEFAULT_PER_MINUTE) * factor)), MINUTE)

    def left(self, window: Window, now: float) -> int:
        self.prune(window, now)
        if now < window.not_before:
            return 0
        return max(0, self.calls - len(window.uses) - len(window.holds))

    @property
    def margin(self) -> int:
        """The calls that optional ones leave for first words, cards and retractions."""
        return self.calls // 10

    @property
    def background_margin(self) -> int:
        """What background calls leave: over half, so that `has_spare_quota` stays true."""
        return self.calls * 3 // 5

    def take(self, window: Window, now: float, holder: str, margin: int = 0) -> float:
        """Count a call and return 0. If there is no room, return the seconds to wait."""
        has_room = self.left(window, now) > margin
        if now < window.not_before:
            return window.not_before - now
        if hold := next((hold for hold in window.holds if hold[0] == holder), None):
            window.holds.remove(hold)
        elif not has_room:
            return window.uses[0] - now if window.uses else self.seconds
        # Whole seconds keep a stored window small, however many calls it counts.
        since = (window.uses or [now])[-1] if self.is_steady else float(round(now))
        insort(window.uses, since + self.seconds)
        return 0

    def prune(self, window: Window, now: float) -> None:
        """Drop expired entries, and those so far ahead that a wrong clock wrote them."""
        latest = now + CLOCK_SKEW_SECONDS
        longest = self.seconds * self.calls if self.is_steady else self.seconds
        del window.uses[bisect_right(window.uses, latest + longest) :]
        del window.uses[: bisect_right(window.uses, now)]
        window.holds = [hold for hold in window.holds if now < hold[1] <= latest + HOLD_SECONDS]
        if window.not_before > latest + MAX_RETRY_AFTER_SECONDS:
            window.not_before = 0


class Pacer:
    """Counts, reserves and delays calls to Slack. `slack_quota_factor` scales every limit."""

    def __init__(
        self,
        windows: Windows,
        manifest_file: ManifestFile | None = None,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self._windows = windows
        self._manifest_file = manifest_file
        self._sleep = sleep
        self._queues: dict[str, FairSlots] = {}
        self._reserved: dict[str, Counter[str]] = {}

    async def take(
        self, method: str, channel: str = "", holder: str = "", *, optional: bool = False
    ) -> bool:
        """Count a call that is about to be sent, if there is room for it now."""
        margin = self._quota(method).margin if optional else 0
        return not await self._take(method, channel, holder, margin)

    async def wait(self, method: str, channel: str = "", holder: str = "") -> None:
        """Wait until there is room for a call, and count it. Waiting users take turns."""
        if holder:  # skips the queue, which may be waiting for its reservation
            return await self._poll(method, channel, holder)
        key, person = _key(method, channel), current_user.get()
        if _is_background.get():
            margin = self._quota(method).background_margin
            while key in self._queues or await self._take(method, channel, "", margin):
                await self._sleep(MAX_SLEEP_SECONDS)
            return None
        queue = self._queues.setdefault(key, FairSlots(lambda: 1))
        if not queue.try_acquire(person):
            with time_limit_paused():
                await queue.acquire(person)
        try:
            return await self._poll(method, channel, holder)
        finally:
            queue.release(person)
            if queue.is_idle:
                del self._queues[key]

    async def fence(self) -> None:
        """Before a write that has no quota, raise if another replica has taken this work over."""
        await self._windows.update([], lambda windows, now: None)

    async def reserve(
        self, holder: str, *methods: str, take: str = "", optional: bool = False
    ) -> bool:
        """Reserve one call for each entry in `methods`, and count one to `take`: all, or none."""
        counts, tag = Counter(filter(None, [take, *methods])), _tag(holder)
        quotas = {method: self._quota(method) for method in counts}

        def change(windows: list[Window], now: float) -> bool:
            by_method = dict(zip(counts, windows, strict=True))
            for method, window in by_method.items():
                left = quotas[method].left(window, now) - optional * quotas[method].margin
                held = sum(hold[0] == tag for hold in window.holds)
                if now < window.not_before or max(left, 0) + held < counts[method]:
                    return False
            for method, window in by_method.items():
                others = [hold for hold in window.holds if hold[0] != tag]
                window.holds = others + [(tag, now + HOLD_SECONDS)] * counts[method]
            if take:
                quotas[take].take(by_method[take], now, tag)
            return True

        if is_reserved := await self._windows.update(list(counts), change):
            self._reserved[holder] = self._reserved.get(holder, Counter()) | Counter(methods)
        return is_reserved

    def has_reserved(self, holder: str) -> bool:
        """Whether the holder has unused reservations that were made in this process."""
        return holder in self._reserved

    async def release(self, holder: str) -> None:
        """Give back the holder's unused reservations."""
        tag = _tag(holder)

        def change(windows: list[Window], now: float) -> None:
            for window in windows:
                window.holds = [hold for hold in window.holds if hold[0] != tag]

        await self._windows.update([START, STOP, STATUS, DELETE], change)
        self._reserved.pop(holder, None)

    async def back_off(self, method: str, channel: str, seconds: float) -> None:
        """Allow no call to a method for this long, as a Retry-After header asks."""

        def change(windows: list[Window], now: float) -> None:
            self._quota(method).prune(windows[0], now)
            windows[0].not_before = max(windows[0].not_before, now + seconds)

        await self._windows.update([_key(method, channel)], change)

    async def left(self, *methods: str) -> dict[str, int]:
        """Return how many calls could be made now, for these methods or all in `PER_MINUTE`."""
        quotas = {method: self._quota(method) for method in methods or PER_MINUTE}

        def read(windows: list[Window], now: float) -> dict[str, int]:
            pairs = zip(quotas.items(), windows, strict=True)
            return {method: quota.left(window, now) for (method, quota), window in pairs}

        return await self._windows.update(list(quotas), read)

    async def has_spare_quota(self, method: str) -> bool:
        """Whether over half of the quota is left, so that an optional call is affordable."""
        return (await self.left(method))[method] > self._quota(method).calls / 2

    async def interval(self, method: str, *, shared_by: str) -> float:
        """Return the seconds between one answer's optional calls to a method.

        It is shared among the answers that have reserved a call to `shared_by`.
        """
        quota = self._quota(method)

        def read(windows: list[Window], now: float) -> float:
            calls, answers = windows
            self._quota(shared_by).prune(answers, now)
            soon = quota.left(calls, now) + bisect_right(calls.uses, now + SPREAD_SECONDS)
            return SPREAD_SECONDS * min(1, len(answers.holds) / max(1, soon - quota.margin))

        return await self._windows.update([method, shared_by], read)

    async def _poll(self, method: str, channel: str, holder: str) -> None:
        while seconds := await self._take(method, channel, holder):
            with time_limit_paused():
                await self._sleep(min(seconds, MAX_SLEEP_SECONDS))

    async def _take(self, method: str, channel: str, holder: str, margin: int = 0) -> float:
        take = partial(self._quota(method).take, holder=_tag(holder), margin=margin)
        keys = [_key(method, channel)]
        seconds = await self._windows.update(keys, lambda windows, now: take(windows[0], now))
        if not seconds and holder in self._reserved:
            self._reserved[holder] -= Counter([method])
            if not self._reserved[holder]:
                del self._reserved[holder]
        return seconds

    def _quota(self, method: str) -> Quota:
        file = self._manifest_file
        return Quota.of(method, file.current.limits.slack_quota_factor if file else 1)


def _key(method: str, channel: str) -> str:
    return f"{method} {channel}" if method == POST else method


def _tag(holder: str) -> str:
    # Hashed, since windows may be stored and must not identify a turn.
    return hashlib.sha256(holder.encode()).hexdigest()[:16]
