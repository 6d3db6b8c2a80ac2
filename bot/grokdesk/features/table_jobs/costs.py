"""A job's spending limits, its cost estimate, and the size of its next slice."""

import math
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from grokdesk.budget import meters as days
from grokdesk.budget.meters import Budget, shared_meters, workspace_meters
from grokdesk.budget.spend import MAX_REQUEST_TICKS, NoRoomYet, OverLimit, Spend
from grokdesk.config import Manifest
from grokdesk.features.table_jobs.plan import Plan
from grokdesk.features.table_jobs.settings import batch_settings, usd_per_job
from grokdesk.features.table_jobs.spec import OPERATOR
from grokdesk.features.table_jobs.store import Job, RowStore, Slice
from grokdesk.records import BatchStatus, Meter, Reading, Request, Reservation, to_ticks, usd

FIRST_SLICE_ROWS = 3  # sent before any cost is known
SLICE_GROWTH = 100  # rows in a slice, for each request whose cost is known
RESERVE_MARGIN = 1.5  # reserved, over the average cost so far
MAX_LIVE_ROWS = 8
BUDGET_RETRY_SECONDS = 0.25  # while other requests in flight hold the money


@dataclass(frozen=True)
class JobBudget:
    budget: Budget
    rows: RowStore
    manifest: Callable[[], Manifest]

    async def estimate(self, job: Job, plan: Plan) -> int:
        """Ticks for the whole job. The batch discount is left out."""
        each = (
            job.ticks / (job.done + job.failed) if job.done else await self._list_price(job, plan)
        )
        return job.ticks + math.ceil(each * (job.total - job.done))

    async def next_slice(self, job: Job, plan: Plan, waiting: int, *, sampling: bool) -> Slice:
        """Size the next slice to the money left. Raises OverLimit or NoRoomYet if no row fits."""
        manifest, day, live = self.manifest(), days.today(), sampling or plan.live
        meters = job_meters(manifest, job.id, day)
        if sampling and job.user != OPERATOR.person.id:
            # Nobody approves a sample, so it is part of the asker's day.
            shared = shared_meters(manifest.limits, plan.owner.context, day)
            meters += [meter for meter in shared if meter.span == "day"]
        readings = await _read(self.budget.spend, meters, str(day))
        guess = max(1, await self._list_price(job, plan))
        each = guess
        if job.billed and job.ticks:
            each = math.ceil(RESERVE_MARGIN * job.ticks / job.billed)
        if (tightest := min(readings, key=lambda reading: reading.left)).left < each:
            raise OverLimit(tightest)
        if (free := min(reading.free for reading in readings)) < each:
            raise NoRoomYet
        row_limit = max(each, min(to_ticks(manifest.limits.usd_per_turn), MAX_REQUEST_TICKS))
        if live:
            fitting = min(MAX_LIVE_ROWS, 1 + (free - each) // row_limit)
        else:
            # Half of the room stays free, in case these rows cost more than those before.
            # Tools that those rows did not use may be used by these.
            worst = max(each, guess) if plan.spec.tools else each
            fitting = min(batch_settings(manifest).slice_rows, max(1, free // worst // 2))
        size = min(waiting, fitting, max(FIRST_SLICE_ROWS, SLICE_GROWTH * job.billed))
        held = Reservation(
            id=f"grokdesk-{uuid.uuid4().hex}",
            day=str(day),
            request=Request(job.id, job.user, job.place, turn=f"job:{job.id}"),
            model=plan.prompt.model,
            ticks=size * each,
            meters=meters,
            request_limit=row_limit if live else None,
            requests=size,
        )
        deadline = time.time() + batch_settings(manifest).deadline_hours * 3600
        return Slice(job.id, held, size, live, deadline)

    async def settle(self, part: Slice, at_least: int = 0) -> None:
        for due in await self.rows.close(part, at_least):
            self.budget.wake(due)

    async def _list_price(self, job: Job, plan: Plan) -> int:
        """The expected ticks for one row by the price list, for when none has been billed yet."""
        estimator = self.budget.estimator(plan.prompt.model)
        template = plan.template(self.manifest())
        rows = await self.rows.page(job.id, 0, FIRST_SLICE_ROWS)
        return max((estimator.expected(plan.prompt_for(template, row)) for row in rows), default=0)


def job_meters(manifest: Manifest, job: str, day: date) -> list[Meter]:
    """A job counts against the month's limit and its own, but against no daily limit."""
    monthly, _ = workspace_meters(manifest.limits, day)
    own = Meter("job", job, "job", "the limit for one job", to_ticks(usd_per_job(manifest)))
    return [monthly, own]


async def overspend_reason(spend: Spend, held: Reservation, status: BatchStatus) -> str:
    """Why a running batch must be cancelled, if it is over its reservation and nearing a limit."""
    if status.ticks <= held.ticks:
        return ""
    projected = status.ticks * status.requests / max(1, status.requests - status.pending)
    for reading in await _read(spend, held.meters, held.day):
        if projected - held.ticks > reading.left:
            return limit_reason(reading)
    return ""


def limit_reason(reading: Reading) -> str:
    return f"More rows would pass {reading.meter.name}, {usd(reading.allowed)}."


async def _read(spend: Spend, meters: Sequence[Meter], day: str) -> list[Reading]:
    return [await spend.read(meter, day) for meter in meters]
