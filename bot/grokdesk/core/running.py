"""Runs one call that has been cleared. However the action ends, the call gets a result."""

import asyncio
from functools import partial

import structlog

from grokdesk.core.desk import Desk
from grokdesk.core.memory import CallMemory
from grokdesk.core.offers import admits
from grokdesk.core.plans import Plan
from grokdesk.core.time_limit import TimeLimit
from grokdesk.core.turn import Halt, Halted, Turn
from grokdesk.core.workspace import CallWorkspace
from grokdesk.declare import Action, Context
from grokdesk.errors import ActionError, ChatUnavailable, OutcomeUnknown, Refused, StoreUnavailable
from grokdesk.records import Call, Outcome, Step

RESULT_CHARACTERS = 100_000
UNKNOWN = "{} Outcome unknown: it may or may not have happened. Ask the requester to check."

log = structlog.get_logger()


async def run(desk: Desk, turn: Turn, call: Call, plan: Plan) -> None:
    context = _context(desk, call, plan)
    turn.show(Step(call.id, call.name, "running"))
    outcome, text = await _invoke(turn.halt, plan, context)
    turn.show(Step(call.id, call.name, "done" if outcome is Outcome.DONE else "failed"))
    await desk.store.calls.finish(
        call,
        outcome,
        _clip(desk.redact(text)),
        detail=desk.redact("\n".join(context.receipt)),
        sources=tuple(map(desk.redact, context.sources)),
        private=plan.action.private,
    )


async def run_aside(desk: Desk, call: Call, plan: Plan) -> tuple[Outcome, str]:
    """Run a call that belongs to no turn. Recording it is left to the caller."""
    outcome, text = await _invoke(Halt(), plan, _context(desk, call, plan))
    return outcome, _clip(desk.redact(text))


def is_repeatable(action: Action) -> bool:
    return action.read_only or action.idempotent


def outcome_of(error: ActionError) -> Outcome:
    return Outcome.REFUSED if isinstance(error, Refused) else Outcome.FAILED


def unsure(action: Action | None, what_happened: str) -> tuple[Outcome, str]:
    """The result of a call that began and did not return."""
    if action and action.read_only:
        return Outcome.FAILED, what_happened
    return Outcome.UNKNOWN, UNKNOWN.format(what_happened)


def _context(desk: Desk, call: Call, plan: Plan) -> Context:
    return Context(
        requester=plan.scene.person,
        thread_link=desk.chat.link(call.place),
        options=plan.action.parse_options(plan.options),
        folder=desk.manifest_file.path.parent,
        admits=partial(admits, desk, plan.scene),
        memory=CallMemory(desk.store.claims, call),
        private=plan.scene.private,
        approved=call.approved,
        idempotency_key=call.id,
        workspace=CallWorkspace(desk, plan.scene, call),
    )


async def _invoke(halt: Halt, plan: Plan, context: Context) -> tuple[Outcome, str]:
    action, work = plan.action, _work(plan, context)
    limit = TimeLimit(plan.timeout_seconds)
    try:
        async with limit.applied():
            return Outcome.DONE, await (halt.race(work) if action.read_only else work)
    except Halted:
        return Outcome.WITHDRAWN, "The request was stopped."
    except ActionError as error:
        return outcome_of(error), str(error)
    except OutcomeUnknown as error:
        return unsure(action, str(error))
    except Exception as error:
        if limit.expired():
            return unsure(action, f"It timed out (the limit is {plan.timeout_seconds:g} s).")
        if isinstance(error, ChatUnavailable | StoreUnavailable) and is_repeatable(action):
            raise
        log.exception("action failed", action=action.name)
        return unsure(action, f"It raised {type(error).__name__}: {error}.")


async def _work(plan: Plan, context: Context) -> str:
    try:
        # In a task of its own, since a TaskGroup that fails can leave its task marked as cancelled.
        running = plan.action.run(context, plan.arguments, plan.destinations)
        return await asyncio.create_task(running)
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        # Left alone, this would pass for a shutdown, and the thread would never be served again.
        raise RuntimeError("something that it waited for was cancelled") from error


def _clip(text: str) -> str:
    if (extra := len(text) - RESULT_CHARACTERS) > 0:
        return f"{text[:RESULT_CHARACTERS]}\n[{extra:,} more characters were left out.]"
    return text
