"""Runs a job one slice at a time, live or as a batch, in one process at a time."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from grokdesk.agent.model import identified
from grokdesk.budget.costs import Basis
from grokdesk.budget.meters import Charge
from grokdesk.budget.spend import NoRoomYet, OverLimit
from grokdesk.errors import BatchClosed, ModelBusy, ModelError, ModelRejected
from grokdesk.features.table_jobs import costs, rounds
from grokdesk.features.table_jobs.engine import Engine
from grokdesk.features.table_jobs.plan import Plan, plan_of
from grokdesk.features.table_jobs.settings import batch_settings
from grokdesk.features.table_jobs.spec import BatchUnreadable, JobError
from grokdesk.features.table_jobs.store import Job, Row, Slice, State
from grokdesk.records import BatchResult, BatchStatus, Usage
from grokdesk.runtime.leases import LeaseLost, run_while_leased

OnProgress = Callable[[Job], Awaitable[None]]

LEASE_SECONDS = 10  # how long a crashed process keeps its job
RENEW_SECONDS = 2
LEASE_RETRY_SECONDS = 0.25

INTERRUPTED = "It was interrupted, and may have been paid for."
OVER_LIMIT = "It was stopped at the spending limit for one question."
FIRST_POLL_SECONDS = 0.02
WATCH_SECONDS = 0.5  # how soon a Cancel is noticed
MAX_CONCURRENT_ROWS = 8  # that may be running actions
TOO_SLOW = "xAI did not answer in time."


@dataclass
class Runner:
    """One process's work on one job."""

    engine: Engine
    id: str
    on_progress: OnProgress | None = None
    _holder: str = field(default_factory=lambda: uuid.uuid4().hex)
    _reported: Job | None = None

    async def sample(self, rows: int) -> None:
        try:
            await self._with_lease(lambda: self._run_slices(rows, sampling=True))
        except (OverLimit, ModelError) as error:
            raise JobError(_ending(error)[1]) from error

    async def run(self) -> Job:
        await self._with_lease(self._run_to_end)
        return await self._report()

    async def _run_to_end(self) -> None:
        jobs = self.engine.jobs
        try:
            await self._run_slices((await jobs.require(self.id)).total, sampling=False)
        except (OverLimit, ModelError, JobError) as error:
            if await self.engine.rows.in_flight(self.id):
                raise
            await jobs.request_end(self.id, *_ending(error))
        if (job := await self.engine.jobs.require(self.id)).has_ended:
            return
        if job.done == job.total:
            await jobs.end(job.id, "done", "")
        elif job.ending or job.done:
            await jobs.end(job.id, job.ending or "done", job.reason)
        else:
            first = await self.engine.rows.page(job.id, 0, 1)
            await jobs.end(job.id, "failed", f"Every row failed. The first: {first[0].error}")

    async def _run_slices(self, last_row: int, *, sampling: bool) -> None:
        engine, rows = self.engine, self.engine.rows
        while not (job := await self._report()).has_ended:
            if part := await rows.in_flight(job.id):
                if part.live:
                    await abandon(engine, part)
                else:
                    await BatchSlice(engine, part, self._report).run()
                continue
            if job.ending or not (waiting := await rows.waiting(job.id, last_row)):
                return
            plan = plan_of(job)
            owner = await engine.look_up(plan.owner) if engine.look_up else plan.owner
            engine.check(owner, plan.spec)
            try:
                part = await engine.costs.next_slice(job, plan, waiting, sampling=sampling)
                with engine.budget.spend.line.leased(part.name):
                    if await rows.open(part) and part.live:
                        await run_live(engine, plan, part)
            except NoRoomYet:
                await asyncio.sleep(costs.BUDGET_RETRY_SECONDS)

    async def _with_lease(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Wait for the job's lease and do the work, unless another process ends the job first."""
        claims, key = self.engine.leases, f"job:{self.id}"
        take = partial(claims.take, key, self._holder, LEASE_SECONDS)
        while not (await self._report()).has_ended:
            if not await take():
                await asyncio.sleep(LEASE_RETRY_SECONDS)
                continue
            try:
                with suppress(LeaseLost):
                    await run_while_leased(work(), take, every=RENEW_SECONDS)
                    return
            finally:
                await claims.release(key, self._holder)

    async def _report(self, uncollected: int = 0) -> Job:
        job = await self.engine.jobs.require(self.id)
        shown = replace(job, done=min(job.done + uncollected, job.total - job.failed))
        if self.on_progress and shown != self._reported:
            self._reported = shown
            await self.on_progress(shown)
        return job


def _ending(error: Exception) -> tuple[State, str]:
    if isinstance(error, OverLimit):
        return "stopped", costs.limit_reason(error.reading)
    return "failed", str(error)


async def run_live(engine: Engine, plan: Plan, part: Slice) -> None:
    """Send a slice's rows at once and settle it. Then raise any error that all rows would hit."""
    rows = await engine.rows.page(part.job, 0, part.size, "sent")
    asked = (_ask(engine, plan, part, row) for row in rows)
    outcomes = await asyncio.gather(*asked, return_exceptions=True)
    for outcome in outcomes:
        if outcome is not None and not isinstance(outcome, ModelError):
            raise outcome
    # Rows that were erased meanwhile are paid for all the same.
    job = await engine.jobs.get(part.job)
    await engine.costs.settle(part, 0 if job and job.plan else part.held.ticks)
    if refusal := next(filter(None, outcomes), None):
        raise refusal
    # The pause comes here, so that policy is asked after it and no money is held through it.
    after = await engine.rows.numbered(part.job, [row.number for row in rows])
    if any(row.state == "waiting" and row.tries for row in after):
        await asyncio.sleep(batch_settings(engine.manifest()).pause_seconds)


async def abandon(engine: Engine, part: Slice) -> None:
    """Close a live slice that a crash left open. Its rows fail, and are counted as billed."""
    rows = await engine.rows.page(part.job, 0, part.size, "sent")
    usage = Usage(ticks=part.held.ticks // part.size)
    await engine.rows.record(
        part, [(rounds.failed(row, INTERRUPTED), usage, "estimated") for row in rows]
    )
    await engine.costs.settle(part)


async def _ask(engine: Engine, plan: Plan, part: Slice, row: Row) -> ModelError | None:
    """Send one row and save its next state. Returns an error that every row would hit."""
    usage, charge, refusal = Usage(), Charge(), None
    try:
        prompt = plan.prompt_for(plan.template(engine.manifest()), row)
        metering = engine.budget.metered_share(part.held, usage, charge)
        completion = await engine.model_requests.send(
            prompt, usage, metering, part.held.request, part.job, audit_arguments=False
        )
    except ModelBusy as error:
        row = rounds.retried(plan, row, str(error))
    except ModelRejected as error:
        row = rounds.failed(row, str(error))
    except ModelError as error:
        if usage.started:
            row = rounds.failed(row, str(error))
        else:
            row, refusal = rounds.requeued(row), error
    else:
        if completion.over_limit:
            row = rounds.failed(row, OVER_LIMIT)
        else:
            row = await rounds.answered(engine, part.job, plan, row, completion.item)
    await engine.rows.record(part, [(row, usage, charge.basis)])
    return refusal


@dataclass
class BatchSlice:
    """Runs a slice through the Batch API. Each step checks what is left, so any can repeat."""

    engine: Engine
    part: Slice
    report: Callable[[int], Awaitable[Job]]  # takes the answers that are not yet collected
    _began: float = field(default_factory=time.monotonic)

    async def run(self) -> None:
        delay = FIRST_POLL_SECONDS
        while part := await self.engine.rows.in_flight(self.part.job):
            self.part = part
            try:
                if await self._advance():
                    return
            except (ModelBusy, BatchClosed):
                pass
            except ModelError as error:
                await self._refused(error)
            await self._pause(delay)
            delay = min(delay * 2, batch_settings(self.engine.manifest()).poll_seconds)

    async def _advance(self) -> bool:
        """Take the next step: create, fill, poll or collect. True once the slice is closed."""
        batches, part, job = self.engine.batches, self.part, await self._job()
        overdue = self._is_overdue()
        if not part.batch:
            if job.ending or overdue:
                return await self._close()
            batch = await batches.find(part.name) or await batches.create(part.name)
            await self.engine.rows.set_batch_id(part, batch)
            return False
        status = await batches.status(part.batch)
        if status.is_cancelled and not (job.ending or overdue):
            reason = f"xAI cancelled the batch. {status.reason}".strip()
            await self.engine.jobs.request_end(job.id, "failed", reason)
        if status.is_cancelled or job.ending or overdue:
            return await self._cancel(status)
        if status.requests < part.size:
            await self._add(plan_of(job), skip=status.requests)
            return False
        if status.pending:
            if reason := await costs.overspend_reason(self.engine.budget.spend, part.held, status):
                await self.engine.jobs.request_end(job.id, "stopped", reason)
                return await self._cancel(status)
            await self.report(status.succeeded)
            return False
        await self._collect()
        # Results may lag behind the counters, and a row is not sent again for that.
        if await self.engine.rows.page(job.id, 0, 1, "sent"):
            return False
        return await self._close(status.ticks)

    async def _add(self, plan: Plan, skip: int) -> None:
        try:
            template = plan.template(self.engine.manifest())
            template = identified(template, plan.owner.person.id, self.part.job)
            async for page in self.engine.rows.pages(self.part.job, "sent"):
                rows, skip = page[skip:], max(0, skip - len(page))
                if (await self._job()).ending:
                    return
                if requests := [(self._id(row), plan.prompt_for(template, row)) for row in rows]:
                    await self.engine.batches.add(self.part.batch, requests)
        except (ModelBusy, BatchClosed):
            raise
        except ModelError as error:
            await self.engine.jobs.request_end(self.part.job, "failed", str(error))

    async def _cancel(self, status: BatchStatus) -> bool:
        batches, batch = self.engine.batches, self.part.batch
        if not status.is_cancelled:
            await batches.cancel(batch)
        await self._collect()
        if status.pending or status.cancelled:
            # A cancelled request may still succeed, and is then billed.
            await asyncio.sleep(batch_settings(self.engine.manifest()).pause_seconds)
            await self._collect()
        return await self._close((await batches.status(batch)).ticks)

    async def _collect(self) -> None:
        """Save the results that xAI has so far."""
        token = ""
        while (job := await self._job()).plan:
            page = await self.engine.batches.results(self.part.batch, token)
            results = {result.id: result for result in page.results if not result.cancelled}
            found = await self.engine.rows.numbered(
                job.id, [rounds.number_in(id) for id in results]
            )
            rows = [row for row in found if row.state == "sent" and self._id(row) in results]
            plan, outcomes = plan_of(job), []
            for start in range(0, len(rows), MAX_CONCURRENT_ROWS):
                some = rows[start : start + MAX_CONCURRENT_ROWS]
                outcomes += await asyncio.gather(
                    *(self._outcome(plan, row, results[self._id(row)]) for row in some)
                )
            await self.engine.rows.record(self.part, outcomes)
            if not (token := page.next):
                return

    async def _outcome(self, plan: Plan, row: Row, result: BatchResult) -> tuple[Row, Usage, Basis]:
        if result.item:
            row = await rounds.answered(self.engine, self.part.job, plan, row, result.item)
        elif result.passing:
            row = rounds.retried(plan, row, result.error)
        else:
            row = rounds.failed(row, result.error)
        estimator = self.engine.budget.estimator(plan.prompt.model)
        share = self.part.held.ticks // self.part.size
        ticks, basis = estimator.final(result.usage, share, whole=bool(result.item))
        return row, replace(result.usage, ticks=ticks), basis

    async def _refused(self, error: ModelError) -> None:
        part = self.part
        if part.batch and not self._is_overdue():
            # Its rows may be paid for, so they are kept for when the batch can be read again.
            raise BatchUnreadable(f"The batch cannot be read: {error}") from error
        await self.engine.jobs.request_end(part.job, "failed", str(error))
        await self._close(part.held.ticks if part.batch else 0)

    async def _close(self, ticks: int = 0) -> bool:
        rows, job = self.engine.rows, await self._job()
        async for page in rows.pages(self.part.job, "sent"):
            after = (
                rounds.requeued
                if job.ending
                else partial(rounds.retried, plan_of(job), why=TOO_SLOW)
            )
            await rows.record(self.part, [(after(row), Usage(), "refused") for row in page])
        await self.engine.costs.settle(self.part, ticks)
        return True

    async def _pause(self, seconds: float) -> None:
        until, ending = time.monotonic() + seconds, (await self._job()).ending
        while (left := until - time.monotonic()) > 0:
            if (await self._job()).ending != ending:
                return
            await asyncio.sleep(min(left, WATCH_SECONDS))

    def _is_overdue(self) -> bool:
        # A clock that was ahead, and has been corrected, leaves a deadline that is far too late.
        allowed = batch_settings(self.engine.manifest()).deadline_hours * 3600
        return time.time() > self.part.deadline or time.monotonic() > self._began + allowed

    async def _job(self) -> Job:
        return await self.engine.jobs.require(self.part.job)

    def _id(self, row: Row) -> str:
        return rounds.request_id(self.part.job, row)
