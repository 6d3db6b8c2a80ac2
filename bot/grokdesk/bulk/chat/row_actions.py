"""Lends the bot's read-only actions to a job's rows, under the same policy and audit."""

from dataclasses import replace

from grokdesk.bulk import Owner
from grokdesk.core.desk import Desk
from grokdesk.core.plans import plan_for
from grokdesk.core.policy import Run
from grokdesk.core.running import outcome_of, run_aside
from grokdesk.declare import Action
from grokdesk.errors import ActionError, Refused
from grokdesk.records import Call, Request, ToolCall
from grokdesk.store.calls import result_of


class LentActions:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def find(self, name: str) -> Action | None:
        action = self._desk.actions.get(name)
        # A built-in works on its turn's account, and a row has no turn.
        return None if action is None or action.tool else action

    async def run(self, key: str, owner: Owner, call: ToolCall) -> str:
        desk, user = self._desk, owner.person.id
        made = Call(key, owner.place, "", key, user, call.name, call.arguments, call.id)
        await desk.actions.arrival([call.name])
        try:
            # Each slice looks the owner up afresh, and a look-up a row would use up Slack's quota.
            request = Request(key, "job", user, owner.place)
            plan = await plan_for(desk, request, made, fresh=False)
            # What the thread has learnt since the job was drafted is not known to its rows.
            scene = replace(plan.scene, private=owner.private)
            if desk.decide(scene, Run(plan.action)).approval != "none":
                raise Refused(f"{call.name} needs approval, so it cannot run for a row.")
            outcome, text = await run_aside(desk, made, plan)
        except ActionError as error:
            outcome, text = outcome_of(error), desk.redact(str(error))
        arguments = desk.redact(call.arguments)
        await desk.store.audit.note_call(replace(made, outcome=outcome, arguments=arguments))
        return result_of(outcome, text)
