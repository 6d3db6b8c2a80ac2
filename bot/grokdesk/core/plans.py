"""Works out what a call would do, and whether policy allows it."""

import json
from dataclasses import dataclass

import structlog

from grokdesk.config import ActionRule
from grokdesk.core.desk import Desk
from grokdesk.core.policy import Run, Scene
from grokdesk.core.workspace import destination
from grokdesk.declare import Action
from grokdesk.errors import ActionError, Refused
from grokdesk.records import Approval, Call, Channel, Json, Request

BUILT_IN = ActionRule(enabled=True, timeout_seconds=600)  # research can take minutes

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
        places = {name: f"{to} ({to.id})" for name, to in self.destinations.items()}
        return texts | places | self.action.preview(self.arguments)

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
    action, arguments = _checked(action, call)
    verdict = desk.decide(scene, Run(action))  # its approval can depend on the arguments
    if call.approved and not _is_as_shown(action, arguments, call):
        raise Refused("The action has changed since its card was shown. Call it again.")
    places = {
        name: await destination(desk, scene, arguments[name])
        for name in action.destinations
        if arguments[name] is not None
    }
    arguments |= {name: channel.id for name, channel in places.items()}
    rule = BUILT_IN if action.tool or action.watch_only else manifest.actions[action.name]
    return Plan(
        action, scene, arguments, places, verdict.approval, rule.options, rule.timeout_seconds
    )


def _is_as_shown(action: Action, arguments: Json, call: Call) -> bool:
    same_arguments: bool = arguments == json.loads(call.arguments)
    return same_arguments and action.preview(arguments).items() <= call.shown.items()


def _checked(action: Action, call: Call) -> tuple[Action, Json]:
    try:
        arguments = action.check(call.arguments)
        return action.given(arguments), arguments
    except ActionError:
        raise
    except Exception as error:  # a team's own validator can raise anything
        log.exception("argument check failed", action=action.name)
        fault = f"{type(error).__name__}: {error}"
        raise ActionError(f"Checking the arguments raised {fault}.") from error
