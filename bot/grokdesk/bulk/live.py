"""A slice whose rows are put to the model directly, all at once."""

import asyncio

from grokdesk.bulk import money, rounds
from grokdesk.bulk.bench import Bench
from grokdesk.bulk.plan import Plan
from grokdesk.core.money.estimates import final_cost, price_of
from grokdesk.errors import ModelBusy, ModelError, ModelRejected
from grokdesk.records import Step, Usage
from grokdesk.store.jobs_rows import Row, Slice

INTERRUPTED = "It was interrupted, and may have been paid for."


class _Unwatched:
    def write(self, text: str) -> None: ...

    def show(self, step: Step) -> None: ...


async def run_live(bench: Bench, plan: Plan, part: Slice) -> None:
    """Raises a ModelError that any row would meet, once the slice is settled."""
    rows = await bench.store.job_rows.page(part.job, 0, part.size, "sent")
    if any(row.tries for row in rows):
        await asyncio.sleep(bench.manifest().batch.pause_seconds)
    asked = (_ask(bench, plan, part, row) for row in rows)
    outcomes = await asyncio.gather(*asked, return_exceptions=True)
    for outcome in outcomes:
        if outcome is not None and not isinstance(outcome, ModelError):
            raise outcome
    # Rows that were erased meanwhile are paid for all the same.
    job = await bench.store.jobs.get(part.job)
    await money.settle(bench, part, 0 if job and job.plan else part.held.ticks)
    if refusal := next(filter(None, outcomes), None):
        raise refusal


async def abandon(bench: Bench, part: Slice) -> None:
    """Close a slice that a crash left open. Its answers are lost, and taken to be billed."""
    rows = await bench.store.job_rows.page(part.job, 0, part.size, "sent")
    usage = Usage(ticks=part.held.ticks // part.size)
    await bench.store.job_rows.record(
        part, [(rounds.failed(row, INTERRUPTED), usage, "estimated") for row in rows]
    )
    await money.settle(bench, part)


async def _ask(bench: Bench, plan: Plan, part: Slice, row: Row) -> ModelError | None:
    manifest, usage, whole, refusal = bench.manifest(), Usage(), False, None
    try:
        prompt = plan.prompt_for(plan.template(manifest), row)
        completion = await bench.model.ask(prompt, _Unwatched(), usage)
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
        row, whole = await rounds.answered(bench, part.job, plan, row, completion.item), True
    price = price_of(manifest.model, plan.prompt.model)
    usage.ticks, basis = final_cost(price, usage, part.held.ticks // part.size, whole=whole)
    await bench.store.job_rows.record(part, [(row, usage, basis)])
    return refusal
