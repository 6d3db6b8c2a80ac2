"""This replica's heartbeat, and the jobs of the replicas that have none."""

import time
import uuid

from grokdesk.db.database import Database, Repository, Result, high_priority, transaction_on
from grokdesk.runtime.replicas.fence import Hold
from grokdesk.runtime.replicas.holds import hold_of

STALLED_SECONDS = 8.0


class Worker(Repository):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.id = uuid.uuid4().hex
        self._last_beat = self._steady_since = time.monotonic()

    async def beat(self) -> None:
        """Say that this replica is alive. If it was taken for dead, it joins again."""
        with high_priority():
            await self._record_beat()
        if self._is_out_of_touch():
            self._steady_since = time.monotonic()
        self._last_beat = time.monotonic()

    @transaction_on("replicas")
    def leave(self) -> None:
        self.db.defer("delete from replicas where id = ?", self.id)

    async def stalled(self) -> list[Hold]:
        """The jobs of silent replicas, unless the silence may be the database's or our own."""
        if self._is_out_of_touch() or time.monotonic() - self._steady_since < STALLED_SECONDS:
            return []
        return list(map(hold_of, (await self._orphans()).rows()))

    @transaction_on("replicas")
    def _record_beat(self) -> None:
        self.db.defer(
            """insert into replicas values (?, clock_timestamp())
            on conflict (id) do update set beat_at = excluded.beat_at""",
            self.id,
        )

    @transaction_on("replicas")
    def _orphans(self) -> Result:
        # A beat from before the server's clock was set back would keep a dead replica alive.
        self.db.defer(
            "update replicas set beat_at = clock_timestamp() where beat_at > clock_timestamp()"
        )
        # Not `clock_timestamp`: the others' beats may have waited for a lock as long as we did.
        stale = "beat_at < now() - make_interval(secs => ?)"
        self.db.defer(f"delete from replicas where {stale}", STALLED_SECONDS)
        return self.db.defer(
            """select id, epoch, key from queue
            where replica is not null and replica not in (select id from replicas)"""
        )

    def _is_out_of_touch(self) -> bool:
        return time.monotonic() - self._last_beat > STALLED_SECONDS / 2
