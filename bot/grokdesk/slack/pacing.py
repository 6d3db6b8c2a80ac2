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
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol, TypeVar

from grokdesk.db.database import Database
from grokdesk.runtime.tasks import FairSlots, current_user, time_limit_paused

T = TypeVar("T")


@dataclass
class Window:
    uses: list[float] = field(default_factory=list)  # when each call stops counting, in order
    holds: list[tuple[str, float]] = field(default_factory=list)  # for whom, and until when
    not_before: float = 0  # from Retry-After


Change = Callable[[list[Window], float], T]


class Windows(Protocol):
    async def update(self, keys: Sequence[str], change: Change[T]) -> T:
        """Give `change` these windows and the time, and keep what it does to them, atomically."""


class LocalWindows:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._windows: defaultdict[str, Window] = defaultdict(Window)

    async def update(self, keys: Sequence[str], change: Change[T]) -> T:
        return change([self._windows[key] for key in keys], self._clock())


class SharedWindows:
    """Every update is a transaction, even with no keys: it fences off work that was taken over."""

    def __init__(self, db: Database, clock: Callable[[], float] = time.time) -> None:
        self._db = db
        self._clock = clock

    async def update(self, keys: Sequence[str], change: Change[T]) -> T:
        return await self._db.run(lambda: self._update(keys, change))

    def _update(self, keys: Sequence[str], change: Change[T]) -> T:
        bodies = [self._db.value("select body from quotas where key = ?", key) for key in keys]
        windows = [Window(**json.loads(body or "{}")) for body in bodies]
        result = change(windows, self._clock())
        for key, before, window in zip(keys, bodies, windows, strict=True):
            if (body := json.dumps(vars(window))) != before:
                self._db.execute(
                    "insert into quotas (key, body) values (?, ?)"
                    " on conflict (key) do update set body = excluded.body",
                    key,
                    body,
                )
        return result


POST = "chat.postMessage"
START = "chat.startStream"
APPEND = "chat.appendStream"
STOP = "chat.stopStream"
STATUS = "agents.sessions.setStatus"
BUSY_NOTICE = "busy notice"  # our own quota: half of the whispers

# Calls reach Slack less evenly than they leave, so both of these keep a margin.
MINUTE = 62
POST_BURST = 4
HOLD_SECONDS = 900  # frees what a process that died had reserved
MAX_RETRY_AFTER_SECONDS = 3600
CLOCK_SKEW_SECONDS = 30  # between replicas

_USUAL_FIGURE = 100
_TIERS = {
    20: (START, STOP, "conversations.list", "usergroups.list", "users.list"),
    50: (
        *(STATUS, BUSY_NOTICE, "chat.delete", "chat.update"),
        *(f"conversations.{verb}" for verb in ("history", "info", "open", "replies")),
    ),
    100: (
        *(APPEND, "chat.postEphemeral", "conversations.members", "users.info", "views.publish"),
        *("files.info", "files.getUploadURLExternal", "files.completeUploadExternal"),
    ),
}
PER_MINUTE = {method: figure for figure, methods in _TIERS.items() for method in methods}


@dataclass(frozen=True)
class Quota:
    """Calls that still count and calls that are reserved never add up to more than `calls`."""

    calls: int
    seconds: float  # for which a call counts
    is_steady: bool = False  # its calls stop counting one after another, not side by side

    @classmethod
    def of(cls, method: str, factor: float) -> "Quota":
        if method == POST:
            return cls(max(1, int(POST_BURST * factor)), 1 / factor, is_steady=True)
        return cls(max(1, int(PER_MINUTE.get(method, _USUAL_FIGURE) * factor)), MINUTE)

    def left(self, window: Window, now: float) -> int:
        self.prune(window, now)
        if now < window.not_before:
            return 0
        return max(0, self.calls - len(window.uses) - len(window.holds))

    def take(self, window: Window, now: float, holder: str) -> float:
        """Count a call and return 0, or else the seconds until it is worth asking again."""
        has_room = self.left(window, now)
        if now < window.not_before:
            return window.not_before - now
        if hold := next((hold for hold in window.holds if hold[0] == holder), None):
            window.holds.remove(hold)
        elif not has_room:
            return window.uses[0] - now if window.uses else self.seconds
        since = window.uses[-1] if self.is_steady and window.uses else now
        insort(window.uses, since + self.seconds)
        return 0

    def prune(self, window: Window, now: float) -> None:
        """Drop what has passed, and what is so far off that a clock that was ahead wrote it."""
        latest = now + CLOCK_SKEW_SECONDS
        longest = self.seconds * self.calls if self.is_steady else self.seconds
        del window.uses[bisect_right(window.uses, latest + longest) :]
        del window.uses[: bisect_right(window.uses, now)]
        window.holds = [hold for hold in window.holds if now < hold[1] <= latest + HOLD_SECONDS]
        if window.not_before > latest + MAX_RETRY_AFTER_SECONDS:
            window.not_before = 0


MAX_SLEEP_SECONDS = 1  # a reservation may be given back at any time


class Pacer:
    def __init__(
        self,
        windows: Windows,
        factor: Callable[[], float] = lambda: 1,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self._windows = windows
        self._factor = factor
        self._sleep = sleep
        self._lines: dict[str, FairSlots] = {}

    async def take(self, method: str, channel: str = "", holder: str = "") -> bool:
        """Count a call that is about to be sent, if there is room for it now."""
        return not await self._take(method, channel, holder)

    async def wait(self, method: str, channel: str = "", holder: str = "") -> None:
        """Count a call as soon as there is room for it. People who wait take turns."""
        if holder:  # those in line may be waiting for what it holds
            return await self._keep_asking(method, channel, holder)
        key, person = _key(method, channel), current_user.get()
        line = self._lines.setdefault(key, FairSlots(lambda: 1))
        if not line.try_acquire(person):
            with time_limit_paused():
                await line.acquire(person)
        try:
            return await self._keep_asking(method, channel, holder)
        finally:
            line.release(person)
            if line.is_idle:
                del self._lines[key]

    async def fence(self) -> None:
        """Stand in for `take` before a write that has no quota."""
        await self._windows.update([], lambda windows, now: None)

    async def reserve(self, holder: str, *methods: str) -> bool:
        """Make sure of a call for each mention of a method: all of them, or none."""
        counts, tag = Counter(methods), _tag(holder)

        def change(windows: list[Window], now: float) -> bool:
            needs = list(zip(windows, counts.items(), strict=True))
            for window, (method, count) in needs:
                left = self._quota(method).left(window, now)
                if left + sum(hold[0] == tag for hold in window.holds) < count:
                    return False
            for window, (_, count) in needs:
                others = [hold for hold in window.holds if hold[0] != tag]
                window.holds = others + [(tag, now + HOLD_SECONDS)] * count
            return True

        return await self._windows.update(list(counts), change)

    async def release(self, holder: str) -> None:
        tag = _tag(holder)

        def change(windows: list[Window], now: float) -> None:
            for window in windows:
                window.holds = [hold for hold in window.holds if hold[0] != tag]

        await self._windows.update([START, STOP, STATUS], change)

    async def back_off(self, method: str, channel: str, seconds: float) -> None:
        def change(windows: list[Window], now: float) -> None:
            self._quota(method).prune(windows[0], now)
            windows[0].not_before = max(windows[0].not_before, now + seconds)

        await self._windows.update([_key(method, channel)], change)

    async def left(self, *methods: str) -> dict[str, int]:
        """The calls that could be made now, of these methods or of all with a figure a minute."""
        quotas = {method: self._quota(method) for method in methods or PER_MINUTE}

        def read(windows: list[Window], now: float) -> dict[str, int]:
            pairs = zip(quotas.items(), windows, strict=True)
            return {method: quota.left(window, now) for (method, quota), window in pairs}

        return await self._windows.update(list(quotas), read)

    async def has_spare_quota(self, method: str) -> bool:
        """Whether a call that only decorates can be spared."""
        return (await self.left(method))[method] > self._quota(method).calls / 2

    async def append_seconds(self) -> float:
        """The interval at which all the open streams can append for ever."""
        streams = await self._windows.update([STOP], lambda windows, now: len(windows[0].holds))
        quota = self._quota(APPEND)
        return streams * quota.seconds / quota.calls

    async def _keep_asking(self, method: str, channel: str, holder: str) -> None:
        while seconds := await self._take(method, channel, holder):
            with time_limit_paused():
                await self._sleep(min(seconds, MAX_SLEEP_SECONDS))

    async def _take(self, method: str, channel: str, holder: str) -> float:
        take = partial(self._quota(method).take, holder=_tag(holder))
        keys = [_key(method, channel)]
        return await self._windows.update(keys, lambda windows, now: take(windows[0], now))

    def _quota(self, method: str) -> Quota:
        return Quota.of(method, self._factor())


def _key(method: str, channel: str) -> str:
    return f"{method} {channel}" if method == POST else method


def _tag(holder: str) -> str:
    # Windows may be stored, and must name no turn.
    return hashlib.sha256(holder.encode()).hexdigest()[:16]
