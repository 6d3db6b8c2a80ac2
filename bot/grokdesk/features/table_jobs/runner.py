"""Takes a job through its slices, one at a time, in one process at a time."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field, replace
from typing import Any

from grokdesk.budget.spend import NoRoomYet, OverLimit
from grokdesk.errors import ModelError
from grokdesk.features.table_jobs import live, money
from grokdesk.features.table_jobs.batched import Batched
from grokdesk.features.table_jobs.engine import Engine
from grokdesk.features.table_jobs.plan import plan_of
from grokdesk.features.table_jobs.spec import JobError
from grokdesk.features.table_jobs.store.jobs import Job, State

OnProgress = Callable[[Job], Awaitable[None]]

LEASE_SECONDS = 10  # how long a crashed process keeps its job
RENEW_SECONDS = 2
STAND_BY_SECONDS = 0.25


@dataclass
class Runner:
    engine: Engine
    id: str
    on_progress: OnProgress | None = None
    _holder: str = field(default_factory=lambda: uuid.uuid4().hex)
    _reported: Job | None = None

    async def sample(self, rows: int) -> None:
        try:
            await self._alone(lambda: self._work_through(rows, sampling=True))
        except (OverLimit, ModelError) as error:
            raise JobError(_ending(error)[1]) from error

    async def run(self) -> Job:
        await self._alone(self._to_the_end)
        return await self._report()

    async def _to_the_end(self) -> None:
        jobs = self.engine.store.jobs
        try:
            await self._work_through((await self.engine.job(self.id)).total, sampling=False)
        except (OverLimit, ModelError, JobError) as error:
            if await self.engine.store.job_rows.in_flight(self.id):
                raise
            await jobs.wind_up(self.id, *_ending(error))
        if (job := await self.engine.job(self.id)).has_ended:
            return
        if job.done == job.total:
            await jobs.end(job.id, "done", "")
        elif job.ending or job.done:
            await jobs.end(job.id, job.ending or "done", job.reason)
        else:
            first = await self.engine.store.job_rows.page(job.id, 0, 1)
            await jobs.end(job.id, "failed", f"Every row failed. The first: {first[0].error}")

    async def _work_through(self, last_row: int, *, sampling: bool) -> None:
        engine, rows = self.engine, self.engine.store.job_rows
        while not (job := await self._report()).has_ended:
            if part := await rows.in_flight(job.id):
                if part.live:
                    await live.abandon(engine, part)
                else:
                    await Batched(engine, part, self._report).run()
                continue
            if job.ending or not (waiting := await rows.waiting(job.id, last_row)):
                return
            plan = plan_of(job)
            owner = await engine.look_up(plan.owner) if engine.look_up else plan.owner
            engine.permit(owner, plan.spec)
            try:
                part = await money.next_slice(engine, job, plan, waiting, sampling=sampling)
                with engine.store.spend.line.leased(part.name):
                    if await rows.open(part) and part.live:
                        await live.run_live(engine, plan, part)
            except NoRoomYet:
                await asyncio.sleep(money.ROOM_SECONDS)

    async def _alone(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Do the work while holding the job's lease, unless its holder ends the job first."""
        claims, key = self.engine.store.claims, f"job:{self.id}"
        while not (await self._report()).has_ended:
            if not await claims.take(key, self._holder, LEASE_SECONDS):
                await asyncio.sleep(STAND_BY_SECONDS)
                continue
            task = asyncio.create_task(work())
            try:
                while await claims.take(key, self._holder, LEASE_SECONDS):
                    await asyncio.wait([task], timeout=RENEW_SECONDS)
                    if task.done():
                        task.result()
                        return
            finally:
                task.cancel()
                await asyncio.gather(task, return_exceptions=True)
                await claims.release(key, self._holder)

    async def _report(self, uncollected: int = 0) -> Job:
        job = await self.engine.job(self.id)
        shown = replace(job, done=min(job.done + uncollected, job.total - job.failed))
        if self.on_progress and shown != self._reported:
            self._reported = shown
            await self.on_progress(shown)
        return job


def _ending(error: Exception) -> tuple[State, str]:
    if isinstance(error, OverLimit):
        return "stopped", money.passing(error.reading)
    return "failed", str(error)
