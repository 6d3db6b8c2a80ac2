"""Sharing something scarce between people, so that one person's flood starves nobody."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable
from contextvars import ContextVar

# Whose request the current task works on.
current_user: ContextVar[str] = ContextVar("current_user", default="")


class FairSlots:
    """A semaphore whose next slot goes to whoever holds fewest, and among equals in rotation."""

    def __init__(self, size: Callable[[], int]) -> None:
        self._size = size
        self._taken = 0
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    @property
    def is_idle(self) -> bool:
        return not self._taken

    def try_acquire(self, person: str) -> bool:
        self._hand_out()  # the size may have grown
        if has_room := self._taken < self._size():
            self._give(person)
        return has_room

    async def acquire(self, person: str) -> None:
        if self.try_acquire(person):
            return
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(person, deque()).append(granted)
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled():
                self.release(person)
            raise

    def release(self, person: str) -> None:
        self._taken -= 1
        self._held[person] -= 1
        if not self._held[person]:
            del self._held[person]
        self._hand_out()

    def _give(self, person: str) -> None:
        self._taken += 1
        self._held[person] += 1

    def _hand_out(self) -> None:
        while self._waiting and self._taken < self._size():
            person = min(self._waiting, key=self._held.__getitem__)
            theirs = self._waiting.pop(person)
            granted = theirs.popleft()
            if theirs:
                self._waiting[person] = theirs
            if not granted.cancelled():
                self._give(person)
                granted.set_result(None)
