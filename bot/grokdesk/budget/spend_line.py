"""A process's part in the holds: it renews its own, and wakes those whose wait is over."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import Context

import structlog

from grokdesk.budget import holds
from grokdesk.db.database import Database, high_priority
from grokdesk.errors import StoreUnavailable

RENEW_SECONDS = 5
LOOK_SECONDS = 1  # nothing announces a lapsed hold, a raise, or another process on SQLite
KEPT_SECONDS = 3600  # after an outage, a lapsed hold can still be renewed

log = structlog.get_logger()


class SpendLine:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._own: set[str] = set()
        self._waiting: dict[str, asyncio.Event] = {}
        self._changed = asyncio.Event()
        self._renewed_at = 0.0
        self._tender: asyncio.Task[None] | None = None
        self._listener: asyncio.Task[None] | None = None

    @contextmanager
    def leased(self, id: str) -> Iterator[None]:
        """Keep a hold from lapsing, for as long as the block runs."""
        self._own.add(id)
        # In an empty context, since it serves every request and must not be fenced with one.
        self._tender = self._tender or asyncio.create_task(self._tend(), context=Context())
        try:
            yield
        finally:
            self._own.remove(id)
            self._changed.set()
            if not self._own:
                for task in filter(None, (self._tender, self._listener)):
                    task.cancel()
                self._tender = self._listener = None

    async def wait(self, id: str) -> None:
        """Return once a leased hold is no longer waiting in line."""
        self._listener = self._listener or asyncio.create_task(self._listen(), context=Context())
        self._waiting[id] = woken = asyncio.Event()
        self._changed.set()
        try:
            await woken.wait()
        finally:
            del self._waiting[id]

    def renew(self) -> None:
        """Within a transaction, before it reads holds: an outage may have let ours lapse."""
        if self._is_due():
            self._renewed_at = now = time.time()
            own = list(self._own.copy())
            marks = ", ".join(["null"] + ["?"] * len(own))
            self._db.execute(f"update holds set renewed_at = ? where id in ({marks})", now, *own)
            sql = "delete from holds where state <> 'batched' and renewed_at not between ? and ?"
            self._db.execute(sql, now - KEPT_SECONDS, now + KEPT_SECONDS)

    def _is_due(self) -> bool:
        return abs(time.time() - self._renewed_at) > RENEW_SECONDS

    async def _tend(self) -> None:
        def look() -> set[str]:
            self.renew()
            return holds.move_line(self._db)

        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_SECONDS):
                    await self._changed.wait()
            self._changed.clear()
            if (waiting := dict(self._waiting)) or self._is_due():
                try:
                    with suppress(StoreUnavailable), high_priority():
                        for id in waiting.keys() - await self._db.run(look):
                            waiting[id].set()
                except Exception:  # without this task, nobody in line would ever wake
                    log.exception("cannot move the line for money")

    async def _listen(self) -> None:
        async for _ in self._db.listen(holds.LINE_MOVED):
            self._changed.set()
