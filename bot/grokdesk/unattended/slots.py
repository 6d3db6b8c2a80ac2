"""Starts unattended runs one at a time, leaving room for people's questions."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from grokdesk.config import ManifestFile
from grokdesk.db.database import Database, Repository, read_only

START_GAP_SECONDS = 0.05
TURN_PREFIXES = ("run:", "trigger:")  # of a schedule's runs, and of a trigger's

_AT_WORK = "requests where body is not null and turn between ? and ?"
_OPEN_CALLS = "calls where state <> 'finished' and turn between ? and ?"


class OpenRuns(Repository):
    """Finds runs by how their turns' keys begin. A range, unlike LIKE, uses an index."""

    @read_only
    def count(self) -> int:
        sql = f"select count(*) from {_AT_WORK}"
        return sum(self.db.value(sql, prefix, f"{prefix}~") for prefix in TURN_PREFIXES)

    @read_only
    def exist(self, prefix: str, *, or_awaiting_card: bool = False) -> bool:
        """Whether such a run is at work, or waits for the model."""
        sources = [_AT_WORK, _OPEN_CALLS] if or_awaiting_card else [_AT_WORK]
        queries = (f"select 1 from {each} limit 1" for each in sources)
        return any(self.db.value(sql, prefix, f"{prefix}~") for sql in queries)


class RunSlots:
    def __init__(self, db: Database, manifest_file: ManifestFile) -> None:
        self._open_runs = OpenRuns(db)
        self._manifest_file = manifest_file
        self._starting = asyncio.Lock()
        self._next_start = 0.0

    @asynccontextmanager
    async def acquire(self) -> AsyncIterator[None]:
        """Wait until runs take up less than half of the bot. Journal the run inside the block."""
        async with self._starting:
            while True:
                await asyncio.sleep(self._next_start - time.monotonic())
                self._next_start = time.monotonic() + START_GAP_SECONDS
                limits = self._manifest_file.current.limits
                half = min(limits.max_concurrent_turns, limits.max_backlog) / 2
                if await self._open_runs.count() < half:
                    break
            yield
