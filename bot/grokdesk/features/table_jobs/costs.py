"""What a job may cost, and how many rows may be in flight within its limits."""

import math
import time
import uuid
from collections.abc import Sequence

from grokdesk.budget import meters as days
from grokdesk.budget.meters import job_meters, shared_meters
from grokdesk.budget.spend import MAX_REQUEST_TICKS, NoRoomYet, OverLimit
from grokdesk.budget.warnings import warning
from grokdesk.features.table_jobs.engine import Engine
from grokdesk.features.table_jobs.plan import Plan
from grokdesk.features.table_jobs.spec import OPERATOR
from grokdesk.features.table_jobs.store import Job, Slice
from grokdesk.records import BatchStatus, Meter, Reading, Request, Reservation, to_ticks, usd
from grokdesk.store import Store

FIRST_ROWS = 3  # sent before any cost is known
GROWTH = 100  # rows in a slice, for each request whose cost is known
MARGIN = 1.5  # reserved, over the average cost so far
LIVE_AT_ONCE = 8
ROOM_SECONDS = 0.25  # between looks, while requests in flight are in a job's way


async def estimate(engine: Engine, job: Job, plan: Plan) -> int:
    """Ticks for the whole job. The batch discount is left out."""
    each = job.ticks / (job.done + job.failed) if job.done else await _guess(engine, job, plan)
    return job.ticks + math.ceil(each * (job.total - job.done))


async def next_slice(
    engine: Engine, job: Job, plan: Plan, waiting: int, *, sampling: bool
) -> Slice:
    """Raises OverLimit or NoRoomYet if not even one more row fits."""
    manifest, day, live = engine.manifest(), days.today(), sampling or plan.live
    meters = job_meters(manifest.limits, job.id, day)
    if sampling and job.user != OPERATOR.person.id:
        # Nobody approves a sample, so it is part of the asker's day.
        shared = shared_meters(manifest.limits, plan.owner.context, day)
        meters += [meter for meter in shared if meter.span == "day"]
    readings = await _read(engine.store, meters, str(day))
    guess = max(1, await _guess(engine, job, plan))
    each = math.ceil(MARGIN * job.ticks / job.billed) if job.billed and job.ticks else guess
    if (tightest := min(readings, key=lambda reading: reading.left)).left < each:
        raise OverLimit(tightest)
    if (free := min(reading.free for reading in readings)) < each:
        raise NoRoomYet
    row_limit = max(each, min(to_ticks(manifest.limits.usd_per_turn), MAX_REQUEST_TICKS))
    if live:
        fitting = min(LIVE_AT_ONCE, 1 + (free - each) // row_limit)
    else:
        # Half of the room stays free, in case these rows are dearer than those before.
        # Tools that those rows did not use may be used by these.
        dear = max(each, guess) if plan.spec.tools else each
        fitting = min(manifest.batch.slice_rows, max(1, free // dear // 2))
    size = min(waiting, fitting, max(FIRST_ROWS, GROWTH * job.billed))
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
    return Slice(job.id, held, size, live, time.time() + manifest.batch.deadline_hours * 3600)


async def runaway(store: Store, held: Reservation, status: BatchStatus) -> str:
    """Why a running batch must be cancelled, if it is over its reservation and nearing a limit."""
    if status.ticks <= held.ticks:
        return ""
    projected = status.ticks * status.requests / max(1, status.requests - status.pending)
    for reading in await _read(store, held.meters, held.day):
        if projected - held.ticks > reading.left:
            return passing(reading)
    return ""


def passing(reading: Reading) -> str:
    return f"More rows would pass {reading.meter.name}, {usd(reading.allowed)}."


async def settle(engine: Engine, part: Slice, at_least: int = 0) -> None:
    for due in await engine.store.job_rows.close(part, at_least, warning):
        if engine.wake:
            engine.wake(due)


async def _read(store: Store, meters: Sequence[Meter], day: str) -> list[Reading]:
    return [await store.spend.read(meter, day) for meter in meters]


async def _guess(engine: Engine, job: Job, plan: Plan) -> int:
    estimator, template = engine.estimator(plan.prompt.model), plan.template(engine.manifest())
    rows = await engine.store.job_rows.page(job.id, 0, FIRST_ROWS)
    return max((estimator.expected(plan.prompt_for(template, row)) for row in rows), default=0)
