"""This replica's procrastinate worker: heartbeats, fetching, and finding stalled jobs.

procrastinate's own worker loop would finish a job that it no longer holds, and stops beating
while it drains, so the queue drives the job manager through this class instead.
"""

import time
from contextlib import suppress

import psycopg
import structlog
from procrastinate import PsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.manager import JobManager

from grokdesk.db.postgres_connection import Address
from grokdesk.errors import SetupError
from grokdesk.runtime.replicas import schema
from grokdesk.runtime.replicas.fence import Hold

STALLED_SECONDS = 8.0
CONNECT_SECONDS = 2
MAX_ASIDE_SECONDS = 10  # for a request that this replica cannot handle

log = structlog.get_logger()


class Worker:
    _id: int

    def __init__(self, url: str) -> None:
        self._address = Address(url)
        self._connector = PsycopgConnector(
            kwargs=self._address.parameters,
            configure=_configure,
            min_size=1,
            max_size=3,
            timeout=CONNECT_SECONDS,
            reconnect_timeout=CONNECT_SECONDS,  # or the pool's pauses would outlast an outage
        )
        self._jobs = JobManager(self._connector)
        self._last_beat = self._steady_since = time.monotonic()

    async def join(self) -> None:
        try:
            await self._connector.open_async()
            await schema.install(self._connector)
            self._id = await self._jobs.register_worker()
        except (ConnectorException, psycopg.Error) as error:
            await self._connector.close_async()
            cause = self._address.explain(error.__cause__ or error)
            raise SetupError(f"Cannot set up the queue in {self._address}: {cause}") from None

    async def leave(self) -> None:
        with suppress(ConnectorException):
            await self._jobs.unregister_worker(self._id)
        await self._connector.close_async()

    async def fetch(self) -> Hold | None:
        job = await self._jobs.fetch_job([schema.DUE], self._id)
        return Hold.of(job) if job else None

    async def held(self) -> set[Hold]:
        jobs = await self._jobs.list_jobs_async(status="doing", worker_id=self._id)
        return set(map(Hold.of, jobs))

    async def stalled(self) -> list[Hold]:
        """The jobs of silent workers, unless the silence may be the database's or our own."""
        if self._is_out_of_touch() or time.monotonic() - self._steady_since < STALLED_SECONDS:
            return []
        # A beat from before the server's clock was set back would keep a dead worker alive.
        await self._connector.execute_query_async(
            """update procrastinate_workers set last_heartbeat = now()
            where last_heartbeat > now() + interval '1 second'"""
        )
        await self._jobs.prune_stalled_workers(STALLED_SECONDS)
        jobs = await self._jobs.get_stalled_jobs(seconds_since_heartbeat=STALLED_SECONDS)
        return list(map(Hold.of, jobs))

    async def bring_due(self, now: float) -> None:
        """Release due jobs, and any that a fast clock postponed too far. Each regains its lock."""
        await self._connector.execute_query_async(
            """update procrastinate_jobs
            set queue_name = %(due)s, scheduled_at = null, lock = coalesce(args ->> 'lock', lock)
            where queue_name = %(later)s and status = 'todo' and (
                scheduled_at <= to_timestamp(%(now)s)
                or args ->> 'lock' is not null and scheduled_at > to_timestamp(%(too_late)s)
            )""",
            too_late=now + 2 * MAX_ASIDE_SECONDS,
            due=schema.DUE,
            later=schema.LATER,
            now=now,
        )

    async def any_due(self) -> bool:
        """Whether any replica has work, begun or not."""
        sql = "select 1 from procrastinate_jobs where queue_name = %(due)s limit 1"
        return bool(await self._connector.execute_query_all_async(sql, due=schema.DUE))

    async def beat(self) -> None:
        await self._jobs.update_heartbeat(self._id)
        sql = "select 1 from procrastinate_workers where id = %(id)s"
        if not await self._connector.execute_query_all_async(sql, id=self._id):
            log.warning("this replica was taken for dead, and joins again")
            self._id = await self._jobs.register_worker()
        if self._is_out_of_touch():
            self._steady_since = time.monotonic()
        self._last_beat = time.monotonic()

    def _is_out_of_touch(self) -> bool:
        return time.monotonic() - self._last_beat > STALLED_SECONDS / 2


async def _configure(connection: psycopg.AsyncConnection) -> None:
    # With no open transaction, a replica that freezes holds no lock on any job.
    await connection.set_autocommit(True)
    # The tables are mostly near empty, and a plan made then would crawl under a backlog.
    await connection.execute("set enable_seqscan = off")
    await connection.execute("set jit = off")  # which the cost of a forbidden scan would set off
