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

from grokdesk.db.database import Database, Fenced, Lock
from grokdesk.errors import StoreUnavailable
from grokdesk.records import Request
from grokdesk.runtime.events import Events
from grokdesk.runtime.queue import (
    CLEAN_UP_SECONDS,
    MAX_RETRY_SECONDS,
    BaseQueue,
    decode_request,
    encode_request,
    stop_task,
)
from grokdesk.runtime.replicas.fence import Hold, current_hold, guard, still_held
from grokdesk.runtime.replicas.holds import MAX_ASIDE_SECONDS, MAX_TAKEN, Holds, Job
from grokdesk.runtime.replicas.worker import Worker
from grokdesk.runtime.tasks import Supervisor

HEARTBEAT_SECONDS = 1.0
POLL_SECONDS = 1.0
GIVE_UP_SECONDS = 2  # the fourth pause of a request that meets an outage
IDLE_POLL_SECONDS = 0.02
REPLY_URL_SECONDS = 60
FIRST_ATTEMPT_SECONDS = 2

log = structlog.get_logger()


class SharedQueue(BaseQueue):
    """A queue in PostgreSQL. Each replica polls it every second, and when it adds a request."""

    def __init__(
        self, db: Database, clock: Callable[[], float], events: Events, supervisor: Supervisor
    ) -> None:
        super().__init__(db, clock, events)
        db.guards.append(partial(guard, db))
        db.still_held = partial(still_held, db)
        self._supervisor = supervisor
        self._holds = Holds(db)
        self._worker = Worker(db)
        self._running: dict[Hold, asyncio.Task[None]] = {}
        self._reply_urls: dict[str, str] = {}
        self._first_attempts: dict[str, str] = {}  # bodies just journaled here, by key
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
        if request.is_first_attempt:
            self._first_attempts[request.key] = encode_request(request)
            drop = partial(self._first_attempts.pop, request.key, None)
            asyncio.get_running_loop().call_later(FIRST_ATTEMPT_SECONDS, drop)
        self._wake_up.set()

    def check_clock(self) -> None:
        self._wake_up.set()

    async def resume(self) -> None:
        await self._worker.beat()
        loops = (self._beat, self._serve)
        self._loops = [asyncio.create_task(self._supervisor.run(loop)) for loop in loops]

    async def idle(self) -> None:
        await self.clock.check()
        while not self._closed:
            with suppress(StoreUnavailable):
                if not await self._holds.any_due(self.now()):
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
            await asyncio.gather(*(stop_task(loop, 0, CLEAN_UP_SECONDS) for loop in loops))
            with suppress(StoreUnavailable):
                await self._reconcile()
                await self._worker.leave()

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            try:
                await self._worker.beat()
            except StoreUnavailable:
                log.warning("heartbeat missed")

    async def _serve(self) -> None:
        while True:
            self._wake_up.clear()
            try:
                await self._look_for_work()
            except StoreUnavailable:
                log.warning("the queue is out of reach")
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._wake_up.wait()

    async def _look_for_work(self) -> None:
        if time.monotonic() >= self._next_round:
            self._next_round = time.monotonic() + POLL_SECONDS
            await self._reconcile()
            if stalled := await self._worker.stalled():
                log.warning("work taken over", requests=await self._holds.release(stalled))
        if not self._takes_work():
            return
        taken = await self._holds.take(self._worker.id, self.now())
        if self._closed:  # they are not begun, and `_reconcile` puts them back
            return
        for job in taken:
            task = asyncio.create_task(self._work(job), context=contextvars.Context())
            task.add_done_callback(partial(self._ended, job.hold))
            self._running[job.hold] = task
        if len(taken) == MAX_TAKEN:
            self._wake_up.set()

    def _takes_work(self) -> bool:
        return not self._closed and time.monotonic() >= self._paused_until

    async def _reconcile(self) -> None:
        """Cancel tasks whose job another replica took, and release our jobs that have no task."""
        running, held = dict(self._running), await self._holds.held_by(self._worker.id)
        for hold, task in running.items():
            if hold not in held and not task.cancelling():
                task.cancel()
        if unattended := held - running.keys():
            await self._holds.release(list(unattended))

    async def _work(self, job: Job) -> None:
        current_hold.set(hold := job.hold)
        try:
            await self._take(job)
        except* Fenced:
            log.warning("request left to the replica that took it over")
        except* StoreUnavailable:
            log.warning("request postponed", request=hold.key)
        except* Exception:
            log.exception("request not read", request=hold.key)
            with suppress(Fenced, StoreUnavailable):
                await self._set_aside(hold)

    async def _take(self, job: Job) -> None:
        hold, body, is_untouched = job
        if body is None:
            return await self._finish(hold, [])
        request = decode_request(body)
        if not self._can_handle(request):
            return await self._set_aside(hold)
        if request.is_long_running:
            self._long_running_tasks.add(self._running[hold])
        request = replace(
            request,
            reply_url=self._reply_urls.get(request.key, ""),
            is_first_attempt=is_untouched and self._first_attempts.get(request.key) == body,
        )
        await self._run_until_finished(
            request, lambda done: self._finish(hold, [done.place]), GIVE_UP_SECONDS
        )
        if not (hold.is_finished or self._closed):
            await asyncio.sleep(min(2**hold.epoch - 1, MAX_RETRY_SECONDS))
            # The outage may be ours alone, so the job goes back and the others get first pick.
            self._next_round, self._paused_until = 0, time.monotonic() + 1.5 * POLL_SECONDS
        return None

    async def _set_aside(self, hold: Hold) -> None:
        """Leave a request to another replica. A fixed delay could bring it back here each time."""
        await self._holds.set_aside(hold, self.now() + random.uniform(1, MAX_ASIDE_SECONDS))

    async def _finish(self, hold: Hold, locks: list[Lock]) -> None:
        await self._holds.finish(hold, locks)
        hold.is_finished = True

    def _ended(self, hold: Hold, _: asyncio.Task[None]) -> None:
        del self._running[hold]
        self._wake_up.set()  # its thread may have more
