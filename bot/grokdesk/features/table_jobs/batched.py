"""A slice that goes through the Batch API. Each step finds out what is left, so any may repeat."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial

from grokdesk.agent.model import identified
from grokdesk.budget.spend import Basis
from grokdesk.errors import BatchClosed, ModelBusy, ModelError
from grokdesk.features.table_jobs import money, rounds
from grokdesk.features.table_jobs.engine import Engine
from grokdesk.features.table_jobs.plan import Plan, plan_of
from grokdesk.features.table_jobs.spec import BatchUnreadable
from grokdesk.features.table_jobs.store.job_rows import Row, Slice
from grokdesk.features.table_jobs.store.jobs import Job
from grokdesk.records import BatchResult, BatchStatus, Usage

FIRST_POLL_SECONDS = 0.02
WATCH_SECONDS = 0.5  # how soon a Cancel is noticed
ROWS_AT_ONCE = 8  # that may be running actions
TOO_SLOW = "xAI did not answer in time (batch.deadline_hours)."


@dataclass
class Batched:
    engine: Engine
    part: Slice
    report: Callable[[int], Awaitable[Job]]  # takes the answers that are not yet collected
    _began: float = field(default_factory=time.monotonic)

    async def run(self) -> None:
        delay = FIRST_POLL_SECONDS
        while part := await self.engine.store.job_rows.in_flight(self.part.job):
            self.part = part
            try:
                if await self._advance():
                    return
            except (ModelBusy, BatchClosed):
                pass
            except ModelError as error:
                await self._refused(error)
            await self._pause(delay)
            delay = min(delay * 2, self.engine.manifest().batch.poll_seconds)

    async def _advance(self) -> bool:
        """True once the slice is closed."""
        batches, part, job = self.engine.batches, self.part, await self._job()
        overdue = self._is_overdue()
        if not part.batch:
            if job.ending or overdue:
                return await self._close()
            batch = await batches.find(part.name) or await batches.create(part.name)
            await self.engine.store.job_rows.name_batch(part, batch)
            return False
        status = await batches.status(part.batch)
        if status.is_cancelled and not (job.ending or overdue):
            reason = f"xAI cancelled the batch. {status.reason}".strip()
            await self.engine.store.jobs.wind_up(job.id, "failed", reason)
        if status.is_cancelled or job.ending or overdue:
            return await self._cut_short(status)
        if status.requests < part.size:
            await self._add(plan_of(job), skip=status.requests)
            return False
        if status.pending:
            if reason := await money.runaway(self.engine.store, part.held, status):
                await self.engine.store.jobs.wind_up(job.id, "stopped", reason)
                return await self._cut_short(status)
            await self.report(status.succeeded)
            return False
        await self._collect()
        # Results may lag behind the counters, and a row is not sent again for that.
        if await self.engine.store.job_rows.page(job.id, 0, 1, "sent"):
            return False
        return await self._close(status.ticks)

    async def _add(self, plan: Plan, skip: int) -> None:
        try:
            template = plan.template(self.engine.manifest())
            template = identified(template, plan.owner.person.id, self.part.job)
            async for page in self.engine.store.job_rows.pages(self.part.job, "sent"):
                rows, skip = page[skip:], max(0, skip - len(page))
                if (await self._job()).ending:
                    return
                if requests := [(self._id(row), plan.prompt_for(template, row)) for row in rows]:
                    await self.engine.batches.add(self.part.batch, requests)
        except (ModelBusy, BatchClosed):
            raise
        except ModelError as error:
            await self.engine.store.jobs.wind_up(self.part.job, "failed", str(error))

    async def _cut_short(self, status: BatchStatus) -> bool:
        batches, batch = self.engine.batches, self.part.batch
        if not status.is_cancelled:
            await batches.cancel(batch)
        await self._collect()
        if status.pending or status.cancelled:
            # A cancelled request may still succeed, and is then billed.
            await asyncio.sleep(self.engine.manifest().batch.pause_seconds)
            await self._collect()
        return await self._close((await batches.status(batch)).ticks)

    async def _collect(self) -> None:
        token = ""
        while (job := await self._job()).plan:
            page = await self.engine.batches.results(self.part.batch, token)
            results = {result.id: result for result in page.results if not result.cancelled}
            found = await self.engine.store.job_rows.numbered(
                job.id, [rounds.number_in(id) for id in results]
            )
            rows = [row for row in found if row.state == "sent" and self._id(row) in results]
            plan, outcomes = plan_of(job), []
            for start in range(0, len(rows), ROWS_AT_ONCE):
                some = rows[start : start + ROWS_AT_ONCE]
                outcomes += await asyncio.gather(
                    *(self._outcome(plan, row, results[self._id(row)]) for row in some)
                )
            await self.engine.store.job_rows.record(self.part, outcomes)
            if not (token := page.next):
                return

    async def _outcome(self, plan: Plan, row: Row, result: BatchResult) -> tuple[Row, Usage, Basis]:
        if result.item:
            row = await rounds.answered(self.engine, self.part.job, plan, row, result.item)
        elif result.passing:
            row = rounds.retried(plan, row, result.error)
        else:
            row = rounds.failed(row, result.error)
        estimator = self.engine.estimator(plan.prompt.model)
        share = self.part.held.ticks // self.part.size
        ticks, basis = estimator.final(result.usage, share, whole=bool(result.item))
        return row, replace(result.usage, ticks=ticks), basis

    async def _refused(self, error: ModelError) -> None:
        part = self.part
        if part.batch and not self._is_overdue():
            # Its rows may be paid for, so they are kept for when the batch can be read again.
            raise BatchUnreadable(f"The batch cannot be read: {error}") from error
        await self.engine.store.jobs.wind_up(part.job, "failed", str(error))
        await self._close(part.held.ticks if part.batch else 0)

    async def _close(self, ticks: int = 0) -> bool:
        rows, job = self.engine.store.job_rows, await self._job()
        async for page in rows.pages(self.part.job, "sent"):
            after = (
                rounds.again if job.ending else partial(rounds.retried, plan_of(job), why=TOO_SLOW)
            )
            await rows.record(self.part, [(after(row), Usage(), "refused") for row in page])
        await money.settle(self.engine, self.part, ticks)
        return True

    async def _pause(self, seconds: float) -> None:
        until, ending = time.monotonic() + seconds, (await self._job()).ending
        while (left := until - time.monotonic()) > 0:
            if (await self._job()).ending != ending:
                return
            await asyncio.sleep(min(left, WATCH_SECONDS))

    def _is_overdue(self) -> bool:
        # A clock that was ahead, and has been corrected, leaves a deadline that is far too late.
        allowed = self.engine.manifest().batch.deadline_hours * 3600
        return time.time() > self.part.deadline or time.monotonic() > self._began + allowed

    async def _job(self) -> Job:
        return await self.engine.job(self.part.job)

    def _id(self, row: Row) -> str:
        return rounds.request_id(self.part.job, row)
