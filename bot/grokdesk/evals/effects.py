"""Answers calls in place of the actions. Arguments and policy have been checked by then."""

from grokdesk.agent.plans import Plan
from grokdesk.agent.running import call_action
from grokdesk.declare import Action, Context
from grokdesk.declare.actions import PythonAction
from grokdesk.errors import ActionError
from grokdesk.evals.cases import Case
from grokdesk.evals.matching import as_text
from grokdesk.records import Call

# These reach only the case's workspace, the manifest's folders, or the public web.
HARMLESS = {
    "find_tools",
    "open_documents",
    "open_playbook",
    "propose_web_search",
    "propose_x_search",
    "read_channel",
    "search_knowledge",
    "show_chart",
}
OUR_PACKAGES = ("grokdesk", "grokdesk_actions")
DONE, NOTHING = "Done.", "Nothing was found."


class ActionStandIn:
    """Gives the case's results in place of every action that is not safe to run."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self.answered: set[str] = set()  # the ids of the calls that got the case's result

    async def perform(self, call: Call, plan: Plan, ctx: Context) -> str:
        """The bot's `ActionRunner.perform`, through which every call goes."""
        action = plan.action
        if action.name not in self._case.results and self._may_run(action):
            return await call_action(call, plan, ctx)
        self.answered.add(call.id)
        result = self._case.results.get(action.name, NOTHING if action.read_only else DONE)
        if isinstance(result, dict) and list(result) == ["error"]:
            raise ActionError(as_text(result["error"]))
        return as_text(result)

    def _may_run(self, action: Action) -> bool:
        # A team's own action can take the name of a shipped one.
        is_ours = action.__module__.partition(".")[0] in OUR_PACKAGES
        is_harmless = action.name in HARMLESS and is_ours and isinstance(action, PythonAction)
        return action.read_only and (is_harmless or action.name in self._case.run)
