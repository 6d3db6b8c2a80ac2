"""Handles the model's calls to actions: each is refused, put on a card, or run, once."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from grokdesk.agent.access import Access
from grokdesk.agent.approvals import Approvals
from grokdesk.agent.plans import NEEDS_MORE, NO_APPROVER, CheckFailed, Plan, Planner
from grokdesk.agent.running import (
    ActionRunner,
    advice_in,
    interrupted_result,
    is_repeatable,
    outcome_of,
)
from grokdesk.agent.store.calls import Calls, result_of
from grokdesk.agent.store.cards import DENIED, EXPIRED, WITHDRAWN, Cards
from grokdesk.agent.turn import Turn, Turns
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.declare import Catalog
from grokdesk.declare.wording import tool_in_words
from grokdesk.errors import ActionError, Refused
from grokdesk.policy import Run
from grokdesk.ports import Chat
from grokdesk.privacy.audit import Audit
from grokdesk.records import Call, CallState, Outcome, Request, ThreadRef, ToolCall

REPEATED = "You made this same call twice, so it is carried out only once. {}"
_BEGUN = (Outcome.DONE, Outcome.UNKNOWN)


@dataclass
class CallExecutor:
    db: Database
    manifest_file: ManifestFile
    actions: Catalog
    access: Access
    chat: Chat
    planner: Planner
    runner: ActionRunner
    approvals: Approvals

    async def settle(self, turn: Turn, of_turn: Sequence[Call]) -> None:
        """Advance the unfinished calls: the read-only ones together, then the rest in order."""
        calls = [call for call in of_turn if call.request == turn.request.key]
        unfinished = [call for call in calls if call.state is not CallState.FINISHED]
        await self.actions.wait_until_loaded([call.name for call in unfinished])
        reads = [call for call in unfinished if await self._only_reads(call)]
        for result in await asyncio.gather(
            *(self._settle(turn, call) for call in reads), return_exceptions=True
        ):
            if result is not None:
                raise result
        for call in unfinished:
            if call not in reads:
                await self._settle(turn, call)

    async def close_open_calls(self, turn: Turn) -> None:
        """Finish the calls, and redraw the cards, of a turn that has ended early."""
        for call in await Calls(self.db).of_request(turn.request.key):
            if call.state is CallState.RUNNING:
                await self._give_up(call)
            await self._redraw(call)

    async def redraw_finished(self, turn: Turn, of_turn: Sequence[Call]) -> None:
        """Redraw the cards of calls that finished just before a crash."""
        for call in of_turn:
            if call.request == turn.request.key and call.state is CallState.FINISHED:
                await self._redraw(call)

    async def _redraw(self, call: Call) -> None:
        await self.approvals.close_replaced(call)
        if call.expires_at:  # it has a card
            await self.approvals.redraw(call.id)

    async def run_read_only(
        self, key: str, user: str, place: ThreadRef, made: ToolCall, *, private: bool
    ) -> str:
        """Run and audit a call that a feature's own model request made, and return its result.

        `private` stands in for the thread's mark: whether that request held internal data.
        """
        call = Call(key, place, "", key, user, made.name, made.arguments, made.id)
        redact = self.manifest_file.secrets.redact
        await self.actions.wait_until_loaded([call.name])
        try:
            # A fresh look-up for each of thousands of rows would use up Slack's quota.
            plan = await self.planner.plan(Request(key, user, place), call, fresh=False)
            context = replace(plan.context, private=private, by_person=False)
            verdict = self.access.decide(context, Run(plan.action, plan.resolved))
            if verdict.refusal:
                raise Refused(verdict.refusal)
            if verdict.approval != "none":
                raise Refused(f"{call.name} needs approval, so it cannot run for a row.")
            outcome, text, *_ = await self.runner.run_outside_turn(call, plan)
        except ActionError as error:
            outcome, text = outcome_of(error), redact(str(error))
        await Audit(self.db).note_call(
            replace(call, outcome=outcome, arguments=redact(call.arguments))
        )
        return result_of(outcome, text)

    async def _only_reads(self, call: Call) -> bool:
        action = await self.actions.find(call.name, call.user)
        return action is not None and action.read_only

    async def _settle(self, turn: Turn, call: Call) -> None:
        if call.state is CallState.AWAITING:
            await self.approvals.show(call)
        else:
            await self._advance(turn, call)
            await self._redraw(call)

    async def _advance(self, turn: Turn, call: Call) -> None:
        action = await self.actions.find(call.name, call.user)
        finish = partial(Calls(self.db).finish, call, title=tool_in_words(action) if action else "")
        if call.state is CallState.RUNNING:
            await self._recover(turn, call)
        elif call.outcome is Outcome.EXPIRED:
            await finish(Outcome.EXPIRED, EXPIRED)
        elif call.outcome is Outcome.WITHDRAWN:
            await finish(Outcome.WITHDRAWN, WITHDRAWN)
        elif call.outcome is Outcome.REFUSED:
            await finish(Outcome.REFUSED, call.detail)
        elif call.decided_by and not call.approved:
            await finish(Outcome.DENIED, DENIED)
        else:
            try:
                await self._begin(turn, call, await self.planner.plan(turn.request, call))
            except CheckFailed as error:
                text = self.manifest_file.secrets.redact(str(error))
                await finish(Outcome.FAILED, text, error.fetch, private=error.private)
            except ActionError as error:
                text = self.manifest_file.secrets.redact(str(error))
                detail = text if text.startswith(NO_APPROVER) else advice_in(text)
                await finish(outcome_of(error), text, detail=detail)

    async def _begin(self, turn: Turn, call: Call, plan: Plan) -> None:
        if first := await self._duplicate_of(call, plan):
            result = f"See the result of call {first.model_id}."
            await Calls(self.db).finish(call, Outcome.DUPLICATE, REPEATED.format(result))
        elif plan.is_cleared(call):
            # The intent comes first: a call found running after a crash may have had its effect.
            intent = {
                "arguments": json.dumps(plan.arguments),
                "is_effect": not (plan.action.read_only or plan.action.erasable),
            }
            target = plan.action.target
            if running := await Cards(self.db).advance(call, CallState.RUNNING, target, **intent):
                await self.runner.run(turn, running, plan)
                if running.replaces != call.replaces:
                    await self.approvals.close_replaced(running)
        elif call.approved:
            raise Refused(NEEDS_MORE)
        else:
            proposal = await turn.scope.run(self.approvals.propose(call, plan))
            await self.approvals.ask(call, plan, proposal)

    async def _duplicate_of(self, call: Call, plan: Plan) -> Call | None:
        """An earlier call in the same response that has the same effect."""
        if plan.action.read_only or call.approved or not call.response:
            return None
        for other in await Calls(self.db).of_turn(call.turn):
            is_sibling = (other.response, other.name) == (call.response, call.name)
            was_checked = other.arguments and (other.expires_at or other.outcome in _BEGUN)
            if is_sibling and was_checked and json.loads(other.arguments) == plan.arguments:
                return other
        return None

    async def _recover(self, turn: Turn, call: Call) -> None:
        """Run an interrupted call again only if that is both harmless and still wanted."""
        try:
            plan = await self.planner.plan(turn.request, call)
        except ActionError:
            plan = None
        ended = (await Turns(self.db).state(turn.request)).ending
        if plan and is_repeatable(plan.action) and plan.is_cleared(call) and not ended:
            await self.runner.run(turn, call, plan)
        else:
            await self._give_up(call)

    async def _give_up(self, call: Call) -> None:
        action = await self.actions.find(call.name, call.user)
        await Calls(self.db).finish(call, *interrupted_result(action, "It was interrupted."))
