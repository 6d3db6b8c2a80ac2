"""Takes, finishes and gives back the queue's jobs."""

from typing import NamedTuple

from grokdesk.db.database import (
    Lock,
    Repository,
    Result,
    read_only,
    transaction,
    transaction_on,
)
from grokdesk.records import Json
from grokdesk.runtime.queue import finish_request
from grokdesk.runtime.replicas.fence import Hold

MAX_TAKEN = 50  # at a time
MAX_ASIDE_SECONDS = 10  # for a request that a replica cannot handle

# The second case is a job that a fast clock postponed too far.
_NOT_ASIDE = f"(aside_until <= ? or aside_until - {2 * MAX_ASIDE_SECONDS} > ?)"
# Ordered so that people's requests, which have no due time, go ahead of timers.
_TAKE = f"""
    update queue set replica = ? where id = any (array(
        select id from queue job where replica is null and due_at <= ? and {_NOT_ASIDE}
        and (lane is null or (
            id = (select id from queue where lane = job.lane and {_NOT_ASIDE} order by id limit 1)
            and (select id from queue where lane = job.lane and replica is not null) is null
        ))
        order by due_at, id limit {MAX_TAKEN}
    ))
    returning id, epoch, key, (select body from requests where key = queue.key),
        epoch = 0
        and exists (select from requests where key = queue.key and ending is null)
        and not exists (select from queue later where lane = queue.lane and id > queue.id)
        as is_untouched"""


class Job(NamedTuple):
    hold: Hold
    body: str | None  # its request, unless that is finished or erased
    is_untouched: bool  # never taken before, not stopped, and followed by nothing, such as an edit


def hold_of(row: Json) -> Hold:
    return Hold(row["id"], row["epoch"], row["key"])


class Holds(Repository):
    async def take(self, replica: str, now: float) -> list[Job]:
        """Claim the jobs that may run now."""
        rows = sorted((await self._take(replica, now)).rows(), key=lambda row: row["id"])
        return [Job(hold_of(row), row["body"], row["is_untouched"]) for row in rows]

    @read_only
    def held_by(self, replica: str) -> set[Hold]:
        rows = self.db.rows("select id, epoch, key from queue where replica = ?", replica)
        return set(map(hold_of, rows))

    @read_only
    def any_due(self, now: float) -> bool:
        """Whether any replica has work, begun or not."""
        sql = f"select 1 from queue where replica is not null or due_at <= ? and {_NOT_ASIDE}"
        return bool(self.db.value(f"{sql} limit 1", now, now, now))

    @transaction_on(lambda _, locks: locks)
    def finish(self, hold: Hold, locks: list[Lock]) -> None:
        finish_request(self.db, hold.key)
        self._prefer_indexes()
        self.db.defer("delete from queue where id = ?", hold.job)

    @transaction
    def set_aside(self, hold: Hold, until: float) -> None:
        """Postpone a job. Its thread goes on meanwhile."""
        sql = "update queue set replica = null, epoch = epoch + 1, aside_until = ? where id = ?"
        self.db.defer(sql, until, hold.job)

    @transaction
    def release(self, holds: list[Hold]) -> int:
        """Put jobs back in their place in line, which raises their epoch, and count them."""
        return self.db.execute(
            """update queue set replica = null, epoch = epoch + 1
            where (id, epoch) in (select * from unnest(?::bigint[], ?::bigint[]))""",
            [hold.job for hold in holds],
            [hold.epoch for hold in holds],
        )

    @transaction_on("queue")
    def _take(self, replica: str, now: float) -> Result:
        self._prefer_indexes()
        return self.db.defer(_TAKE, replica, *[now] * 5)

    def _prefer_indexes(self) -> None:
        # The queue is mostly near empty, and a plan made then would crawl under a backlog.
        self.db.defer("set local enable_seqscan = off")
