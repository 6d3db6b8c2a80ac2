"""A row's next state after one model request: done, failed, or waiting for another round."""

from dataclasses import replace

from grokdesk.config.manifest import kind_of
from grokdesk.features.table_jobs import answers
from grokdesk.features.table_jobs.engine import Engine
from grokdesk.features.table_jobs.permissions import check_action
from grokdesk.features.table_jobs.plan import Plan, count_rounds
from grokdesk.features.table_jobs.spec import JobError
from grokdesk.features.table_jobs.store import Row
from grokdesk.records import Item, ToolCall

MAX_TRIES = 3
MAX_CORRECTIONS = 2
MAX_CALLS = 10  # to actions, in one response


def request_id(job: str, row: Row) -> str:
    return f"{job}-{row.number}-{row.round}"


def number_in(request: str) -> int:
    return int(request.rsplit("-", 2)[1])


def requeued(row: Row) -> Row:
    return replace(row, state="waiting", round=row.round + 1)


def failed(row: Row, why: str) -> Row:
    """Mark a row as failed. Its history is dropped, so a resumed job starts it afresh."""
    return Row(row.number, row.cells, "failed", row.round + 1, error=why)


def retried(plan: Plan, row: Row, why: str) -> Row:
    """Requeue a row after a temporary error, or fail it if it may not be sent again."""
    # A remote server may already have acted on the first request.
    if row.tries + 1 >= MAX_TRIES or "mcp" in map(kind_of, plan.spec.tools):
        return failed(row, why)
    return replace(requeued(row), tries=row.tries + 1)


async def answered(engine: Engine, job: str, plan: Plan, row: Row, item: Item) -> Row:
    """Take the values from a response, or else run its calls and queue the next round."""
    after = replace(requeued(row), history=(*row.history, item))
    cited = [source for earlier in after.history for source in earlier.sources]
    fault = "" if item.calls else "The model gave no values."
    for call in item.calls:
        if call.name == answers.RECORD:
            try:
                values = answers.read(call.arguments, plan.spec.columns, plan.sources, cited)
                return Row(row.number, row.cells, "done", after.round, values=values)
            except answers.InvalidValues as error:
                fault = str(error)
    if fault and row.corrections >= MAX_CORRECTIONS:
        return failed(row, fault)
    if count_rounds(after) >= plan.max_rounds:
        return failed(row, fault or f"It had no values after {plan.max_rounds} rounds.")

    replies = []
    for position, call in enumerate(item.calls):
        if fault:
            text = f"Not done. {fault}"
        elif position >= MAX_CALLS:
            text = f"Not run: one response may make {MAX_CALLS} calls."
        else:
            text = await _run(engine, job, plan, f"{request_id(job, row)}-{position}", call)
        replies.append(Item("tool", text, answers=call.id))
    history = (*after.history, *(replies or [Item("user", f"Call {answers.RECORD} now.")]))
    return replace(after, history=history, corrections=row.corrections + bool(fault))


async def _run(engine: Engine, id: str, plan: Plan, key: str, call: ToolCall) -> str:
    if engine.actions is None or call.name not in plan.spec.actions:
        return f"{call.name} is not open to this job."
    if (job := await engine.jobs.get(id)) and job.ending:
        return "Not run: the job was interrupted. Call it again."
    try:
        check_action(engine.manifest(), plan.owner, call.name, engine.actions)
    except JobError as refusal:
        return str(refusal)
    return await engine.actions.run(key, plan.owner, call)
