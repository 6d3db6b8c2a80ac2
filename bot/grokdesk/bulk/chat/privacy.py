"""Who may see what a job fetches. A job takes long, so this is asked again before each showing."""

from grokdesk.bulk import Owner, Spec
from grokdesk.core.desk import Desk
from grokdesk.core.policy import Converse
from grokdesk.records import Request

GUEST_PRESENT = (
    "It holds internal data, and a guest can read this channel. Ask me in a direct message."
)


def fetches_internal_data(desk: Desk, owner: Owner, spec: Spec) -> bool:
    """An action or a tool that has gone since the draft counts as private."""
    actions = map(desk.actions.get, spec.actions)
    rules = desk.manifest.for_channel(owner.channel).tools.rules()
    tools = map(rules.get, spec.tools)
    return any(each is None or each.private for each in actions) or any(
        each is None or each.is_private for each in tools
    )


async def refusal_to_show(desk: Desk, owner: Owner, spec: Spec) -> str:
    """Why the job's rows may not be put in its thread now, if there is a reason."""
    scene = await desk.scene(Request("", "job", owner.person.id, owner.place), fresh=True)
    if fetches_internal_data(desk, owner, spec):
        scene = await desk.with_audience(scene, fresh=True)
    return desk.decide(scene, Converse()).refusal or (GUEST_PRESENT if scene.guests_present else "")
