"""Runs one call that policy allows. However the action ends, the call gets a result."""

from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import structlog

from grokdesk.agent.hooks import run_in_task
from grokdesk.agent.plans import Plan, Planner
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.claims import Claims
from grokdesk.agent.store.threads import Fetch
from grokdesk.agent.turn import CancelScope, Turn, TurnCancelled
from grokdesk.agent.workspace import CallMemory, CallWorkspace
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.declare import Action, Context
from grokdesk.declare.wording import tool_in_words
from grokdesk.errors import ActionError, ChatUnavailable, OutcomeUnknown, Refused, StoreUnavailable
from grokdesk.policy import ASK_PRIVATELY, PolicyContext
from grokdesk.ports import Chat
from grokdesk.records import Call, Channel, Citation, Json, Outcome, Step
from grokdesk.runtime.tasks import TimeLimit, guarded_by

STOPPED = "The request was stopped."
MAX_RESULT_CHARACTERS = 100_000
UNKNOWN = "{} Outcome unknown: it may or may not have happened. Ask the requester to check."

log = structlog.get_logger()


class _Result(NamedTuple):
    outcome: Outcome
    text: str
    may_hold_data: bool = False  # the action wrote the text, as it does for its errors too


class Fetched(NamedTuple):
    """A call's result, with what its caller needs to cite it and guard it."""

    outcome: Outcome
    text: str
    citations: tuple[Citation, ...]
    audiences: tuple[Json, ...]
    is_internal: bool


async def call_action(call: Call, plan: Plan, ctx: Context) -> str:
    return await plan.action.run(ctx, plan.arguments, plan.destinations)


@dataclass
class ActionRunner:
    db: Database
    manifest_file: ManifestFile
    chat: Chat
    planner: Planner
    new_workspace: Callable[[Call, PolicyContext, Mapping[str, Channel]], CallWorkspace]
    # Runs the action itself, after every check. Evals replace it, so that nothing has an effect.
    perform: Callable[[Call, Plan, Context], Coroutine[Any, Any, str]] = call_action

    async def run(self, turn: Turn, call: Call, plan: Plan) -> None:
        """Run a call of a turn, and record its result."""
        workspace = self.new_workspace(call, plan.context, plan.destinations)
        workspace.is_private_action = plan.action.private
        ctx, audiences = self._context(call, plan, workspace)
        # Asking for a sign-in refuses the call though nothing has failed.
        is_shown = not (plan.action.personal and plan.action.needs_no_rule)
        title = tool_in_words(plan.action)
        if is_shown:
            turn.show(Step(call.id, call.name, "running", title))
        result = await self._invoke(turn.scope, call, plan, ctx)
        if is_shown:
            is_done = result.outcome is Outcome.DONE
            turn.show(Step(call.id, call.name, "done" if is_done else "failed", title))
        # A personal action admits an audience of one when it gives what the account holds.
        is_private = plan.action.private or (plan.action.personal and bool(audiences))
        fetch = Fetch(call.id, plan.action.tool or call.name, tuple(audiences))
        await Calls(self.db).finish(
            call,
            result.outcome,
            _clip(self.manifest_file.secrets.redact(result.text)),
            fetch=fetch if result.may_hold_data else None,
            detail=self.manifest_file.secrets.redact("\n".join(ctx.receipt))
            or advice_in(result.text),
            done=self.manifest_file.secrets.redact(", ".join(ctx.done)),
            title=title,
            link=await self._link(call),
            sources=tuple(map(self.manifest_file.secrets.redact, ctx.sources)),
            citations=tuple(workspace.citations) if result.outcome is Outcome.DONE else (),
            attachments=tuple(ctx.attachments),
            private=workspace.has_internal_data or (is_private and result.may_hold_data),
        )

    async def run_outside_turn(self, call: Call, plan: Plan) -> Fetched:
        """Run a call that belongs to no turn. The caller records it."""
        workspace = self.new_workspace(call, plan.context, plan.destinations)
        ctx, audiences = self._context(call, plan, workspace)
        result = await self._invoke(CancelScope(), call, plan, ctx)
        return Fetched(
            result.outcome,
            _clip(self.manifest_file.secrets.redact(result.text)),
            tuple(workspace.citations),
            tuple(audiences),
            workspace.has_internal_data or (plan.action.private and result.may_hold_data),
        )

    async def _link(self, call: Call) -> str:
        """For its card: where the first thing that the call sent is."""
        with suppress(StoreUnavailable):  # a link is not worth losing the result for
            return await self.chat.link_to(f"{call.id}:0") if call.approved else ""
        return ""

    def _context(
        self, call: Call, plan: Plan, workspace: CallWorkspace
    ) -> tuple[Context, list[Json]]:
        return self.planner.action_context(call, plan, workspace, CallMemory(Claims(self.db), call))

    async def _invoke(self, scope: CancelScope, call: Call, plan: Plan, ctx: Context) -> _Result:
        action, limit = plan.action, TimeLimit(plan.timeout_seconds)

        def check() -> None:
            if scope.is_set:
                raise Refused(STOPPED)
            self.planner.recheck(plan, call)

        try:
            self.planner.recheck(plan, call)
            with guarded_by(check):
                async with limit.applied():
                    work = run_in_task(partial(self.perform, call, plan, ctx))
                    text = await (scope.run(work) if action.read_only else work)
            return _Result(Outcome.DONE, text, may_hold_data=True)
        except TurnCancelled:
            return _Result(Outcome.WITHDRAWN, STOPPED)
        except ActionError as error:
            return _Result(outcome_of(error), str(error), not isinstance(error, Refused))
        except OutcomeUnknown as error:
            return _Result(*interrupted_result(action, str(error)), may_hold_data=True)
        except Exception as error:
            if limit.expired():
                return _Result(
                    *interrupted_result(
                        action, f"It timed out (the limit is {plan.timeout_seconds:g} s)."
                    )
                )
            if isinstance(error, ChatUnavailable | StoreUnavailable) and is_repeatable(action):
                raise
            log.exception("action failed", action=action.name)
            raised = f"It raised {type(error).__name__}: {error}."
            return _Result(*interrupted_result(action, raised), may_hold_data=True)


def advice_in(refusal: str) -> str:
    """The part of a refusal that goes on the receipt, in case the model leaves it out."""
    return refusal if refusal == ASK_PRIVATELY else ""


def is_repeatable(action: Action) -> bool:
    return action.read_only or action.idempotent


def outcome_of(error: ActionError) -> Outcome:
    return Outcome.REFUSED if isinstance(error, Refused) else Outcome.FAILED


def interrupted_result(action: Action | None, what_happened: str) -> tuple[Outcome, str]:
    """The result of a call that began and did not return."""
    if action and action.read_only:
        return Outcome.FAILED, what_happened
    return Outcome.UNKNOWN, UNKNOWN.format(what_happened)


def _clip(text: str) -> str:
    if (clean := text.encode(errors="replace").decode()) != text:
        text = f"[Characters that are not valid text were replaced with ?.]\n{clean}"
    if (extra := len(text) - MAX_RESULT_CHARACTERS) > 0:
        return f"{text[:MAX_RESULT_CHARACTERS]}\n[{extra:,} more characters were left out.]"
    return text
