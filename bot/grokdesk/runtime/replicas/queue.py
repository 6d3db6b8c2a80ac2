"""Runs journaled requests on whichever replica takes them, in each thread's order."""

import asyncio
import contextvars
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import structlog
from procrastinate.exceptions import ConnectorException

from grokdesk.db.database import Database, Fenced, high_priority
from grokdesk.errors import StoreUnavailable
from grokdesk.records import Request
from grokdesk.runtime.events import Events
from grokdesk.runtime.queue import MAX_RETRY_SECONDS, BaseQueue, stop_task
from grokdesk.runtime.replicas.fence import Hold, current_hold, guard, still_held
from grokdesk.runtime.replicas.holds import Holds
from grokdesk.runtime.replicas.worker import MAX_ASIDE_SECONDS, Worker
from grokdesk.runtime.tasks import Supervisor

HEARTBEAT_SECONDS = 1.0
POLL_SECONDS = 1.0
GIVE_UP_SECONDS = 2  # the fourth pause of a request that meets an outage
IDLE_POLL_SECONDS = 0.02
CANCEL_AGAIN_SECONDS = 0.1
REPLY_URL_SECONDS = 60

log = structlog.get_logger()


class SharedQueue(BaseQueue):
    """A queue in PostgreSQL. Each replica polls it every second, and when it adds a request."""

    def __init__(
        self, db: Database, clock: Callable[[], float], events: Events, supervisor: Supervisor
    ) -> None:
        super().__init__(db, clock, events)
        db.guards.append(partial(guard, db))
        db.still_held = partial(still_held, db)
        self._db = db
        self._supervisor = supervisor
        self._holds = Holds(db)
        self._worker = Worker(db.url)
        self._running: dict[Hold, asyncio.Task[None]] = {}
        self._reply_urls: dict[str, str] = {}
        self._loops: list[asyncio.Task[None]] = []
        self._wake_up = asyncio.Event()
        self._next_round = 0.0
        self._paused_until = 0.0

    async def submit(self, request: Request) -> bool:
        if request.reply_url:
            # Any other replica answers privately without it, as after a restart.
            self._reply_urls[request.key] = request.reply_url
            drop = partial(self._reply_urls.pop, request.key, None)
            asyncio.get_running_loop().call_later(REPLY_URL_SECONDS, drop)
        return await super().submit(request)

    def wake(self, request: Request) -> None:
        if request.due_at:
            self.check_clock()
        self._wake_up.set()

    def check_clock(self) -> None:
        self._next_round = 0
        self._wake_up.set()

    async def resume(self) -> None:
        await self._worker.join()
        self._loops = [asyncio.create_task(self._supervisor.run(self._beat))]
        await self._holds.defer_missing()
        self._loops.append(asyncio.create_task(self._supervisor.run(self._serve)))

    async def idle(self) -> None:
        await self.clock.check()
        while not self._closed:
            await self._worker.bring_due(self.now())
            if not await self._worker.any_due():
                break
            self._wake_up.set()
            await asyncio.sleep(IDLE_POLL_SECONDS)
        if self._running:
            await asyncio.wait(self._running.values())

    async def close(self, grace_seconds: float) -> None:
        self._closed = True
        await self._drain(self._running.values(), grace_seconds)
        if loops := self._loops:
            self._loops = []
            # The pool swallows a cancellation that arrives while it checks a connection.
            await asyncio.gather(*(stop_task(loop, 0, CANCEL_AGAIN_SECONDS) for loop in loops))
            with suppress(ConnectorException, StoreUnavailable):
                await self._reconcile()
            await self._worker.leave()

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            try:
                with high_priority():  # a replica that cannot reach the store must lose its work
                    await self._db.run(lambda: None)
                await self._worker.beat()
            except (ConnectorException, StoreUnavailable):
                log.warning("heartbeat missed")

    async def _serve(self) -> None:
        while True:
            self._wake_up.clear()
            try:
                await self._look_for_work()
            except (ConnectorException, StoreUnavailable):
                log.warning("the queue is out of reach")
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._wake_up.wait()

    async def _look_for_work(self) -> None:
        if time.monotonic() >= self._next_round:
            self._next_round = time.monotonic() + POLL_SECONDS
            await self._worker.bring_due(self.now())
            await self._reconcile()
            if stalled := await self._worker.stalled():
                log.warning("work taken over", requests=await self._holds.release(stalled))
        # A job that arrives as we close is not begun, and `_reconcile` puts it back.
        while self._takes_work() and (hold := await self._worker.fetch()) and not self._closed:
            task = asyncio.create_task(self._work(hold), context=contextvars.Context())
            task.add_done_callback(partial(self._ended, hold))
            self._running[hold] = task

    def _takes_work(self) -> bool:
        return not self._closed and time.monotonic() >= self._paused_until

    async def _reconcile(self) -> None:
        """Cancel tasks whose job another replica took, and release our jobs that have no task."""
        running, held = dict(self._running), await self._worker.held()
        for hold, task in running.items():
            if hold not in held and not task.cancelling():
                task.cancel()
        if unattended := held - running.keys():
            await self._holds.release(list(unattended))

    async def _work(self, hold: Hold) -> None:
        current_hold.set(hold)
        try:
            await self._take(hold)
        except* Fenced:
            log.warning("request left to the replica that took it over")
        except* StoreUnavailable:
            log.warning("request postponed", request=hold.key)
        except* Exception:
            log.exception("request not read", request=hold.key)
            with suppress(Fenced, StoreUnavailable):
                await self._set_aside(hold)

    async def _take(self, hold: Hold) -> None:
        request = await self._holds.request_of(hold)
        if request is None:
            return await self._finish(hold)
        if not self._can_handle(request):
            return await self._set_aside(hold)
        if request.is_long_running:
            self._long_running_tasks.add(self._running[hold])
        request = replace(request, reply_url=self._reply_urls.get(request.key, ""))
        await self._run_until_finished(request, lambda _: self._finish(hold), GIVE_UP_SECONDS)
        if not (hold.is_finished or self._closed):
            await asyncio.sleep(min(2**hold.epoch - 1, MAX_RETRY_SECONDS))
            # The outage may be ours alone, so the job goes back and the others get first pick.
            self._next_round, self._paused_until = 0, time.monotonic() + 1.5 * POLL_SECONDS
        return None

    async def _set_aside(self, hold: Hold) -> None:
        """Leave a request to another replica. A fixed delay could bring it back here each time."""
        await self._holds.set_aside(hold, self.now() + random.uniform(1, MAX_ASIDE_SECONDS))

    async def _finish(self, hold: Hold) -> None:
        await self._holds.finish(hold)
        hold.is_finished = True

    def _ended(self, hold: Hold, _: asyncio.Task[None]) -> None:
        del self._running[hold]
        self._wake_up.set()  # its thread may have more
