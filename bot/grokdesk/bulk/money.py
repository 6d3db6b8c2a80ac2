"""What a job may cost, and how many rows may be in flight within its limits."""

import math
import time
import uuid

from grokdesk.bulk.engine import Engine
from grokdesk.bulk.plan import Plan
from grokdesk.core.money import days
from grokdesk.core.money.estimates import expected_cost, price_of
from grokdesk.core.money.meters import job_meters
from grokdesk.core.money.warnings import warning
from grokdesk.records import Request
from grokdesk.store.job_rows import Slice
from grokdesk.store.jobs import Job
from grokdesk.store.spend import OverLimit, Reservation

FIRST_ROWS = 3  # sent before any cost is known
GROWTH = 100  # rows in a slice, for each request whose cost is known
MARGIN = 1.5  # reserved, over the average cost so far
LIVE_AT_ONCE = 8


async def estimate(engine: Engine, job: Job, plan: Plan) -> int:
    """Ticks for the whole job. The batch discount is left out."""
    each = job.ticks / (job.done + job.failed) if job.done else await _guess(engine, job, plan)
    return job.ticks + math.ceil(each * (job.total - job.done))


async def next_slice(engine: Engine, job: Job, plan: Plan, waiting: int, *, live: bool) -> Slice:
    """Raises OverLimit if not even one more row fits."""
    manifest, day = engine.manifest(), days.today()
    meters = job_meters(manifest.limits, job.id, day)
    readings = [await engine.store.spend.read(meter, str(day)) for meter in meters]
    tightest = min(readings, key=lambda reading: reading.allowed - reading.used)
    if job.billed and job.ticks:
        each = math.ceil(MARGIN * job.ticks / job.billed)
    else:
        each = max(1, await _guess(engine, job, plan))
    if (affordable := (tightest.allowed - tightest.used) // each) < 1:
        raise OverLimit(tightest)
    # Half of the room stays free, in case these rows are dearer than those before.
    size = min(
        waiting,
        max(1, affordable // 2),
        max(FIRST_ROWS, GROWTH * job.billed),
        LIVE_AT_ONCE if live else manifest.batch.slice_rows,
    )
    request = Request(job.id, "job", job.user, job.place, turn=f"job:{job.id}")
    name = f"grokdesk-{uuid.uuid4().hex}"
    held = Reservation(name, str(day), request, plan.prompt.model, size * each, meters)
    return Slice(job.id, held, size, live, time.time() + manifest.batch.deadline_hours * 3600)


async def settle(engine: Engine, part: Slice, at_least: int = 0) -> None:
    for due in await engine.store.job_rows.close(part, at_least, warning):
        if engine.wake:
            engine.wake(due)


async def _guess(engine: Engine, job: Job, plan: Plan) -> int:
    manifest = engine.manifest()
    price, template = price_of(manifest.model, plan.prompt.model), plan.template(manifest)
    rows = await engine.store.job_rows.page(job.id, 0, FIRST_ROWS)
    return max((expected_cost(price, plan.prompt_for(template, row), 0) for row in rows), default=0)
