"""Settles the model's calls to actions: each is refused, put on a card, or run, once."""

import asyncio
import json
from dataclasses import dataclass

import structlog

from grokdesk.core.approvals import Approvals
from grokdesk.core.desk import Desk
from grokdesk.core.policy import Run, Scene
from grokdesk.core.turn import Halted, Turn
from grokdesk.core.workspace import CallWorkspace, Refused, destination
from grokdesk.declare import Action, Context
from grokdesk.errors import ActionError, ChatUnavailable, OutcomeUnknown, StoreUnavailable
from grokdesk.records import Approval, Call, CallState, Channel, Json, Outcome, Step

RESULT_CHARACTERS = 100_000
DENIED = "Denied, so this did not run. Do not try it again unless you are asked to."
UNKNOWN = "{} Outcome unknown: it may or may not have happened. Ask the requester to check."

log = structlog.get_logger()


@dataclass(frozen=True)
class Plan:
    """A call that policy allows as things stand, with its arguments checked and resolved."""

    action: Action
    scene: Scene
    arguments: Json
    destinations: dict[str, Channel]
    approval: Approval
    options: Json
    timeout_seconds: float

    def shown(self) -> Json:
        texts = {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in self.arguments.items()
        }
        return texts | {name: f"{to} ({to.id})" for name, to in self.destinations.items()}

    def is_cleared(self, call: Call) -> bool:
        return self.approval == "none" or (
            call.approved and call.approval in (self.approval, "admin")
        )


class Caller:
    def __init__(self, desk: Desk, approvals: Approvals) -> None:
        self._desk = desk
        self._calls = desk.store.calls
        self._approvals = approvals

    async def settle(self, turn: Turn) -> None:
        calls = await self._calls.of_request(turn.request.key)
        unfinished = [call for call in calls if call.state is not CallState.FINISHED]
        reads = [call for call in unfinished if self._only_reads(call)]
        for result in await asyncio.gather(
            *(self._settle(turn, call) for call in reads), return_exceptions=True
        ):
            if result is not None:
                raise result
        for call in unfinished:
            if call not in reads:
                await self._settle(turn, call)

    def _only_reads(self, call: Call) -> bool:
        action = self._desk.actions.get(call.name)
        return action is not None and action.read_only

    async def _settle(self, turn: Turn, call: Call) -> None:
        if call.state is CallState.AWAITING:
            await self._approvals.show(call)
        elif call.state is CallState.RUNNING:
            await self._recover(turn, call)
        elif call.decided_by and not call.approved:
            await self._calls.finish(call, Outcome.DENIED, DENIED)
        else:
            try:
                await self._begin(turn, call, await self._plan(turn, call))
            except ActionError as error:
                await self._calls.finish(call, _outcome_of(error), str(error))

    async def _plan(self, turn: Turn, call: Call) -> Plan:
        desk = self._desk
        if (action := desk.actions.get(call.name)) is None:
            raise ActionError(f"There is no action called {call.name}.")
        scene = await desk.scene(turn.request, fresh=call.approved)
        manifest, verdict = desk.manifest, desk.decide(scene, Run(action))
        if not verdict.allowed:
            raise Refused(verdict.refusal)
        arguments = action.check(call.arguments)
        if call.approved and arguments != json.loads(call.arguments):
            raise Refused("The action has changed since its card was shown. Call it again.")
        places = {
            name: await destination(desk, scene, arguments[name])
            for name in action.destinations
            if arguments[name] is not None
        }
        arguments |= {name: channel.id for name, channel in places.items()}
        rule = manifest.actions[action.name]
        return Plan(
            action, scene, arguments, places, verdict.approval, rule.options, rule.timeout_seconds
        )

    async def _begin(self, turn: Turn, call: Call, plan: Plan) -> None:
        if plan.is_cleared(call):
            # The intent comes first: a call found running after a crash may have had its effect.
            arguments = json.dumps(plan.arguments)
            if running := await self._calls.move(call, CallState.RUNNING, arguments=arguments):
                await self._run(turn, running, plan)
        elif call.approved:
            raise Refused("This now needs an admin's approval. Call it again to ask for that.")
        else:
            await self._approvals.ask(call, plan.approval, plan.arguments, plan.shown())

    async def _recover(self, turn: Turn, call: Call) -> None:
        """Run an interrupted call again only if that is both harmless and still wanted."""
        try:
            plan = await self._plan(turn, call)
        except ActionError:
            plan = None
        ended = (await self._desk.store.turns.standing(turn.request)).ending
        if plan and _is_repeatable(plan.action) and plan.is_cleared(call) and not ended:
            await self._run(turn, call, plan)
        else:
            await self._calls.finish(call, *self._unsure(call, "It was interrupted."))

    async def _run(self, turn: Turn, call: Call, plan: Plan) -> None:
        desk = self._desk
        context = Context(
            requester=plan.scene.person,
            thread_link=desk.chat.link(call.place),
            options=plan.options,
            idempotency_key=call.id,
            workspace=CallWorkspace(desk, plan.scene, call),
        )
        turn.show(Step(call.id, call.name, "running"))
        outcome, text = await self._invoke(turn, call, plan, context)
        turn.show(Step(call.id, call.name, "done" if outcome is Outcome.DONE else "failed"))
        await self._calls.finish(
            call,
            outcome,
            _clip(desk.redact(text)),
            detail=desk.redact("\n".join(context.receipt)),
            private=plan.action.private,
        )

    async def _invoke(
        self, turn: Turn, call: Call, plan: Plan, context: Context
    ) -> tuple[Outcome, str]:
        action = plan.action
        work = action.run(context, plan.arguments, plan.destinations)
        try:
            async with asyncio.timeout(plan.timeout_seconds):
                return Outcome.DONE, await (turn.halt.race(work) if action.read_only else work)
        except Halted:
            return Outcome.WITHDRAWN, "The request was stopped."
        except ActionError as error:
            return _outcome_of(error), str(error)
        except TimeoutError:
            return self._unsure(call, f"It timed out (the limit is {plan.timeout_seconds:g} s).")
        except OutcomeUnknown as error:
            return self._unsure(call, str(error))
        except Exception as error:
            if isinstance(error, ChatUnavailable | StoreUnavailable) and _is_repeatable(action):
                raise
            log.exception("action failed", action=action.name)
            return self._unsure(call, f"It raised {type(error).__name__}: {error}.")

    def _unsure(self, call: Call, what_happened: str) -> tuple[Outcome, str]:
        if self._only_reads(call):
            return Outcome.FAILED, what_happened
        return Outcome.UNKNOWN, UNKNOWN.format(what_happened)


def _is_repeatable(action: Action) -> bool:
    return action.read_only or action.idempotent


def _outcome_of(error: ActionError) -> Outcome:
    return Outcome.REFUSED if isinstance(error, Refused) else Outcome.FAILED


def _clip(text: str) -> str:
    if (extra := len(text) - RESULT_CHARACTERS) > 0:
        return f"{text[:RESULT_CHARACTERS]}\n[{extra:,} more characters were left out.]"
    return text
