"""A slice whose rows are put to the model directly, all at once."""

import asyncio

from grokdesk.agent.model import identified
from grokdesk.errors import ModelBusy, ModelError, ModelRejected
from grokdesk.features.table_jobs import money, rounds
from grokdesk.features.table_jobs.engine import Engine
from grokdesk.features.table_jobs.plan import Plan
from grokdesk.features.table_jobs.store.job_rows import Row, Slice
from grokdesk.ports import NullProgress
from grokdesk.records import Usage

INTERRUPTED = "It was interrupted, and may have been paid for."
TOO_DEAR = "It was stopped at the limit for one question (limits.usd_per_turn)."


async def run_live(engine: Engine, plan: Plan, part: Slice) -> None:
    """Raises a ModelError that any row would meet, once the slice is settled."""
    rows = await engine.store.job_rows.page(part.job, 0, part.size, "sent")
    asked = (_ask(engine, plan, part, row) for row in rows)
    outcomes = await asyncio.gather(*asked, return_exceptions=True)
    for outcome in outcomes:
        if outcome is not None and not isinstance(outcome, ModelError):
            raise outcome
    # Rows that were erased meanwhile are paid for all the same.
    job = await engine.store.jobs.get(part.job)
    await money.settle(engine, part, 0 if job and job.plan else part.held.ticks)
    if refusal := next(filter(None, outcomes), None):
        raise refusal
    # The pause comes here, so that policy is asked after it and no money is held through it.
    after = await engine.store.job_rows.numbered(part.job, [row.number for row in rows])
    if any(row.state == "waiting" and row.tries for row in after):
        await asyncio.sleep(engine.manifest().batch.pause_seconds)


async def abandon(engine: Engine, part: Slice) -> None:
    """Close a slice that a crash left open. Its answers are lost, and taken to be billed."""
    rows = await engine.store.job_rows.page(part.job, 0, part.size, "sent")
    usage = Usage(ticks=part.held.ticks // part.size)
    await engine.store.job_rows.record(
        part, [(rounds.failed(row, INTERRUPTED), usage, "estimated") for row in rows]
    )
    await money.settle(engine, part)


async def _ask(engine: Engine, plan: Plan, part: Slice, row: Row) -> ModelError | None:
    manifest, usage, whole, refusal = engine.manifest(), Usage(), False, None
    estimator, limit = engine.estimator(plan.prompt.model), part.held.worst // part.size
    usage.is_over_limit = lambda: estimator.so_far(usage) > limit
    try:
        template = identified(plan.template(manifest), plan.owner.person.id, part.job)
        prompt = plan.prompt_for(template, row)
        completion = await engine.model.ask(prompt, NullProgress(), usage)
    except ModelBusy as error:
        row = rounds.retried(plan, row, str(error))
    except ModelRejected as error:
        row = rounds.failed(row, str(error))
    except ModelError as error:
        if usage.started:
            row = rounds.failed(row, str(error))
        else:
            row, refusal = rounds.again(row), error
    else:
        if whole := not completion.over_limit:
            row = await rounds.answered(engine, part.job, plan, row, completion.item)
        else:
            row = rounds.failed(row, TOO_DEAR)
    usage.ticks, basis = estimator.final(usage, part.held.ticks // part.size, whole=whole)
    await engine.store.job_rows.record(part, [(row, usage, basis)])
    return refusal
