"""Noticing that the wall clock has been moved, and repairing what was timed by a wrong one."""

import asyncio
import math
import time
from collections.abc import Callable

from grokdesk.core.background import BackgroundTask

WATCH_SECONDS = 5
TOLERANCE_SECONDS = 600  # a smaller correction is waited out, so that nothing happens twice


class Clock:
    """The wall clock, checked against the monotonic one.

    Repairs follow a step of this clock, never a mere difference from what is stored: two replicas
    whose clocks disagree would otherwise undo each other's work for ever.
    """

    def __init__(self, read: Callable[[], float]) -> None:
        self.repairs: list[BackgroundTask] = []
        self._read = read
        self._highest_offset = math.inf  # it may have been set back while the bot was down
        self._lock = asyncio.Lock()

    def now(self) -> float:
        now = self._read()
        self._highest_offset = max(self._highest_offset, now - time.monotonic())
        return now

    async def check(self) -> None:
        """Run the repairs if the clock has been set back since they last ran."""
        async with self._lock:
            offset = self.now() - time.monotonic()
            if offset < self._highest_offset - TOLERANCE_SECONDS:
                for repair in self.repairs:
                    await repair()
                self._highest_offset = offset

    async def watch(self) -> None:
        while True:
            await self.check()
            await asyncio.sleep(WATCH_SECONDS)
