"""What has been used of each quota: in memory for one process, or in the database for several."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from grokdesk.db.database import Database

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
