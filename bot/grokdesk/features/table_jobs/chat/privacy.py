"""Who may see what a job fetches. A job takes long, so this is asked again before each showing."""

from grokdesk.features.table_jobs.spec import Owner, Spec
from grokdesk.policy import Converse
from grokdesk.records import Request
from grokdesk.services import Services

GUEST_PRESENT = (
    "It holds internal data, and a guest can read this channel. Ask me in a direct message."
)


def fetches_internal_data(services: Services, owner: Owner, spec: Spec) -> bool:
    """An action or a tool that has gone since the draft counts as private."""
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
