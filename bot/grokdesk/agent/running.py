"""Runs one call that has been cleared. However the action ends, the call gets a result."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import structlog

from grokdesk.agent.memory import CallMemory
from grokdesk.agent.offers import admits
from grokdesk.agent.plans import Plan, check_still_cleared
from grokdesk.agent.store.threads import Fetch
from grokdesk.agent.turn import CancelScope, Turn, TurnCancelled
from grokdesk.agent.workspace import CallWorkspace
from grokdesk.declare import Action, Audience, Context
from grokdesk.errors import ActionError, ChatUnavailable, OutcomeUnknown, Refused, StoreUnavailable
from grokdesk.policy import ASK_PRIVATELY
from grokdesk.records import Call, Outcome, Step
from grokdesk.runtime.tasks import TimeLimit, guarded_by
from grokdesk.services import Services

STOPPED = "The request was stopped."
RESULT_CHARACTERS = 100_000
UNKNOWN = "{} Outcome unknown: it may or may not have happened. Ask the requester to check."

log = structlog.get_logger()


class _Result(NamedTuple):
    outcome: Outcome
    text: str
    may_hold_data: bool = False  # the action wrote the text, as it does for its errors too


async def run(services: Services, turn: Turn, call: Call, plan: Plan) -> None:
    """Run a call of a turn, and record its result."""
    workspace, audiences = CallWorkspace(services, plan.context, call, plan.destinations), []

    def admit(audience: Audience) -> bool:
        if is_admitted := admits(services, plan.context, audience):
            audiences.append({"users": audience.users})
        return is_admitted

    ctx = replace(_context(services, call, plan, workspace), admits=admit)
    turn.show(Step(call.id, call.name, "running"))
    result = await _invoke(services, turn.scope, call, plan, ctx)
    turn.show(Step(call.id, call.name, "done" if result.outcome is Outcome.DONE else "failed"))
    if result.may_hold_data:
        fetch = Fetch(call.id, plan.action.tool or call.name, tuple(audiences))
        await services.store.provenance.add_fetch(call.place, fetch)
    await services.store.calls.finish(
        call,
        result.outcome,
        _clip(services.redact(result.text)),
        detail=services.redact("\n".join(ctx.receipt)) or advice_in(result.text),
        sources=tuple(map(services.redact, ctx.sources)),
        attachments=tuple(ctx.attachments),
        private=workspace.has_read_elsewhere or (plan.action.private and result.may_hold_data),
    )


async def run_aside(services: Services, call: Call, plan: Plan) -> tuple[Outcome, str]:
    """Run a call that belongs to no turn. Recording it is left to the caller."""
    ctx = _context(
        services, call, plan, CallWorkspace(services, plan.context, call, plan.destinations)
    )
    result = await _invoke(services, CancelScope(), call, plan, ctx)
    return result.outcome, _clip(services.redact(result.text))


def advice_in(refusal: str) -> str:
    """What the asker must hear of a refusal, whether or not the model passes it on."""
    return refusal if refusal == ASK_PRIVATELY else ""


def is_repeatable(action: Action) -> bool:
    return action.read_only or action.idempotent


def outcome_of(error: ActionError) -> Outcome:
    return Outcome.REFUSED if isinstance(error, Refused) else Outcome.FAILED


def unsure(action: Action | None, what_happened: str) -> tuple[Outcome, str]:
    """The result of a call that began and did not return."""
    if action and action.read_only:
        return Outcome.FAILED, what_happened
    return Outcome.UNKNOWN, UNKNOWN.format(what_happened)


def _context(services: Services, call: Call, plan: Plan, workspace: CallWorkspace) -> Context:
    return Context(
        requester=plan.context.person,
        thread_link=services.chat.link(call.place),
        options=plan.action.parse_options(plan.options),
        folder=services.manifest_file.path.parent,
        admits=partial(admits, services, plan.context),
        memory=CallMemory(services.store.claims, call),
        private=plan.context.private,
        approved=call.approved,
        idempotency_key=call.id,
        workspace=workspace,
    )


async def _invoke(
    services: Services, halt: CancelScope, call: Call, plan: Plan, ctx: Context
) -> _Result:
    action, limit = plan.action, TimeLimit(plan.timeout_seconds)

    def check() -> None:
        if halt.is_set:
            raise Refused(STOPPED)
        check_still_cleared(services, plan, call)

    try:
        check_still_cleared(services, plan, call)
        with guarded_by(check):
            async with limit.applied():
                work = _work(plan, ctx)
                text = await (halt.run(work) if action.read_only else work)
        return _Result(Outcome.DONE, text, may_hold_data=True)
    except TurnCancelled:
        return _Result(Outcome.WITHDRAWN, STOPPED)
    except ActionError as error:
        return _Result(outcome_of(error), str(error), not isinstance(error, Refused))
    except OutcomeUnknown as error:
        return _Result(*unsure(action, str(error)), may_hold_data=True)
    except Exception as error:
        if limit.expired():
            return _Result(
                *unsure(action, f"It timed out (the limit is {plan.timeout_seconds:g} s).")
            )
        if isinstance(error, ChatUnavailable | StoreUnavailable) and is_repeatable(action):
            raise
        log.exception("action failed", action=action.name)
        raised = f"It raised {type(error).__name__}: {error}."
        return _Result(*unsure(action, raised), may_hold_data=True)


async def _work(plan: Plan, ctx: Context) -> str:
    try:
        # In a task of its own, since a TaskGroup that fails can leave its task marked as cancelled.
        running = plan.action.run(ctx, plan.arguments, plan.destinations)
        return await asyncio.create_task(running)
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        # Left alone, this would pass for a shutdown, and the thread would never be served again.
        raise RuntimeError("something that it waited for was cancelled") from error


def _clip(text: str) -> str:
    if (clean := text.encode(errors="replace").decode()) != text:
        text = f"[Characters that are not valid text were replaced with ?.]\n{clean}"
    if (extra := len(text) - RESULT_CHARACTERS) > 0:
        return f"{text[:RESULT_CHARACTERS]}\n[{extra:,} more characters were left out.]"
    return text
