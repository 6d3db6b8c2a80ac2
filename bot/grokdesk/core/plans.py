"""Works out what a call would do, and whether policy allows it."""

import json
from dataclasses import dataclass

import structlog

from grokdesk.core.desk import Desk
from grokdesk.core.policy import Run, Scene
from grokdesk.core.workspace import Refused, destination
from grokdesk.declare import Action
from grokdesk.errors import ActionError
from grokdesk.records import Approval, Call, Channel, Json, Request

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


async def plan_for(desk: Desk, request: Request, call: Call) -> Plan:
    """Raises an ActionError, for the model to read, if the call cannot go ahead."""
    if (action := desk.actions.get(call.name)) is None:
        raise ActionError(f"There is no action called {call.name}.")
    scene = await desk.scene(request, fresh=call.approved)
    manifest, verdict = desk.manifest, desk.decide(scene, Run(action))
    if not verdict.allowed:
        raise Refused(verdict.refusal)
    arguments = _checked(action, call)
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


def _checked(action: Action, call: Call) -> Json:
    try:
        return action.check(call.arguments)
    except ActionError:
        raise
    except Exception as error:  # a team's own validator can raise anything
        log.exception("argument check failed", action=action.name)
        fault = f"{type(error).__name__}: {error}"
        raise ActionError(f"Checking the arguments raised {fault}.") from error
