"""Settles the model's calls to actions: each is refused, put on a card, or run, once."""

import asyncio
import json

from grokdesk.agent.approvals import EXPIRED, Approvals
from grokdesk.agent.plans import NEEDS_MORE, Plan, plan_for
from grokdesk.agent.running import advice_in, is_repeatable, outcome_of, run, unsure
from grokdesk.agent.turn import Turn
from grokdesk.errors import ActionError, Refused
from grokdesk.records import Call, CallState, Outcome
from grokdesk.services import Services

DENIED = "Denied, so this did not run. Do not try it again unless you are asked to."
REPEATED = "You made this same call twice, so it is carried out only once. {}"
_BEGUN = (Outcome.DONE, Outcome.UNKNOWN)


class CallExecutor:
    def __init__(self, services: Services, approvals: Approvals) -> None:
        self._services = services
        self._calls = services.store.calls
        self._approvals = approvals

    async def settle(self, turn: Turn) -> None:
        calls = await self._calls.of_request(turn.request.key)
        unfinished = [call for call in calls if call.state is not CallState.FINISHED]
        await self._services.actions.wait_until_loaded([call.name for call in unfinished])
        reads = [call for call in unfinished if self._only_reads(call)]
        for result in await asyncio.gather(
            *(self._settle(turn, call) for call in reads), return_exceptions=True
        ):
            if result is not None:
                raise result
        for call in unfinished:
            if call not in reads:
                await self._settle(turn, call)

    async def wind_up(self, turn: Turn) -> None:
        """Leave nothing open behind a turn that has ended early: no call, and no card."""
        for call in await self._calls.of_request(turn.request.key):
            if call.state is CallState.RUNNING:
                await self._give_up(call)
            elif call.outcome is Outcome.WITHDRAWN:
                await self._services.chat.update_card(call)

    def _only_reads(self, call: Call) -> bool:
        action = self._services.actions.get(call.name)
        return action is not None and action.read_only

    async def _settle(self, turn: Turn, call: Call) -> None:
        if call.state is CallState.AWAITING:
            await self._approvals.show(call)
        elif call.state is CallState.RUNNING:
            await self._recover(turn, call)
        elif call.outcome is Outcome.EXPIRED:
            await self._calls.finish(call, Outcome.EXPIRED, EXPIRED)
        elif call.decided_by and not call.approved:
            await self._calls.finish(call, Outcome.DENIED, DENIED)
        else:
            try:
                await self._begin(turn, call, await plan_for(self._services, turn.request, call))
            except ActionError as error:
                text = self._services.redact(str(error))
                await self._calls.finish(call, outcome_of(error), text, detail=advice_in(text))

    async def _begin(self, turn: Turn, call: Call, plan: Plan) -> None:
        if first := await self._same_as(call, plan):
            result = f"See the result of call {first.model_id}."
            await self._calls.finish(call, Outcome.DUPLICATE, REPEATED.format(result))
        elif plan.is_cleared(call):
            # The intent comes first: a call found running after a crash may have had its effect.
            intent = {
                "arguments": json.dumps(plan.arguments),
                "is_effect": not (plan.action.read_only or plan.action.erasable),
            }
            if running := await self._calls.move(call, CallState.RUNNING, **intent):
                await run(self._services, turn, running, plan)
        elif call.approved:
            raise Refused(NEEDS_MORE)
        else:
            prepared = await turn.scope.run(plan.action.prepare(call, plan.arguments))
            approval = "admin" if prepared.needs_admin else plan.approval
            await self._approvals.ask(call, approval, plan.arguments, plan.shown() | prepared.lines)

    async def _same_as(self, call: Call, plan: Plan) -> Call | None:
        """An earlier call in the same response that has the same effect."""
        if plan.action.read_only or call.approved or not call.response:
            return None
        for other in await self._calls.of_turn(call.turn):
            is_sibling = (other.response, other.name) == (call.response, call.name)
            was_checked = other.arguments and (other.expires_at or other.outcome in _BEGUN)
            if is_sibling and was_checked and json.loads(other.arguments) == plan.arguments:
                return other
        return None

    async def _recover(self, turn: Turn, call: Call) -> None:
        """Run an interrupted call again only if that is both harmless and still wanted."""
        try:
            plan = await plan_for(self._services, turn.request, call)
        except ActionError:
            plan = None
        ended = (await self._services.store.turns.state(turn.request)).ending
        if plan and is_repeatable(plan.action) and plan.is_cleared(call) and not ended:
            await run(self._services, turn, call, plan)
        else:
            await self._give_up(call)

    async def _give_up(self, call: Call) -> None:
        action = self._services.actions.get(call.name)
        await self._calls.finish(call, *unsure(action, "It was interrupted."))
