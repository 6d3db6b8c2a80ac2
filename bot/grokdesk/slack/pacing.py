"""Keeps calls within Slack's quotas.

A holder is a piece of work, such as one answer. It reserves the calls that will finish what it
starts, and nobody else can spend those.
"""

import asyncio
import hashlib
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial

from grokdesk.runtime.tasks import FairSlots, current_user
from grokdesk.runtime.time_limit import time_limit_paused
from grokdesk.slack.pacing_quotas import (
    APPEND,
    HOLD_SECONDS,
    PER_MINUTE,
    POST,
    START,
    STATUS,
    STOP,
    Quota,
)
from grokdesk.slack.windows import Window, Windows

LONGEST_NAP_SECONDS = 1  # a reservation may be given back at any time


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

    async def is_plentiful(self, method: str) -> bool:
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
                await self._sleep(min(seconds, LONGEST_NAP_SECONDS))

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
