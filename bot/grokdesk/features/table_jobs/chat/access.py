"""Policy for a job in Slack. A job takes long, so each check uses the state of things now."""

from grokdesk.declare import Action
from grokdesk.features.table_jobs.spec import Owner, Spec
from grokdesk.policy import Converse
from grokdesk.records import Request, ToolCall
from grokdesk.services import Services

GUEST_PRESENT = (
    "It holds internal data, and a guest can read this channel. Ask me in a direct message."
)


def fetches_internal_data(services: Services, owner: Owner, spec: Spec) -> bool:
    """Whether a job uses a private action or tool. One that no longer exists counts as private."""
    actions = map(services.actions.get, spec.actions)
    rules = services.manifest.for_channel(owner.channel).tools.rules()
    tools = map(rules.get, spec.tools)
    return any(each is None or each.private for each in actions) or any(
        each is None or each.is_private for each in tools
    )


async def refusal_to_show(services: Services, owner: Owner, spec: Spec) -> str:
    """Why the job's rows may not be put in its thread now, if there is a reason."""
    context = await services.context(Request("", owner.person.id, owner.place), fresh=True)
    if fetches_internal_data(services, owner, spec):
        context = await services.with_audience(context, fresh=True)
    return services.decide(context, Converse()).refusal or (
        GUEST_PRESENT if context.guests_present else ""
    )


class ActionsForRows:
    """Runs the bot's read-only actions for a job's rows, with the usual policy and audit."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def find(self, name: str) -> Action | None:
        action = self._services.actions.get(name)
        # A built-in works on its turn's account, and a row has no turn.
        return None if action is None or action.tool else action

    async def run(self, key: str, owner: Owner, call: ToolCall) -> str:
        return await self._services.calls.run_read_only(
            key, owner.person.id, owner.place, call, private=owner.private
        )
