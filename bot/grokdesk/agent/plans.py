"""Works out what a call would do, and whether policy allows it."""

import json
from dataclasses import dataclass, replace

import structlog

from grokdesk.agent.access import Access
from grokdesk.config import ActionRule, ManifestFile
from grokdesk.declare import Action, Catalog
from grokdesk.errors import ActionError, Refused
from grokdesk.policy import PRIVATE_TOOLS, PolicyContext, Run
from grokdesk.ports import Chat
from grokdesk.records import Approval, Call, Channel, Json, Request, ThreadRef

BUILT_IN = ActionRule(enabled=True, timeout_seconds=600)  # research can take minutes
CHANGED = "The action has changed since its card was shown. Call it again."
NEEDS_MORE = "This now needs an approval that it does not have. Call it again to ask for that."

log = structlog.get_logger()


@dataclass(frozen=True)
class Plan:
    """A call that policy allows as things stand, with its arguments checked and resolved."""

    action: Action
    context: PolicyContext
    arguments: Json
    destinations: dict[str, Channel]
    approval: Approval
    options: Json
    timeout_seconds: float

    def shown(self) -> Json:
        """The text of each argument, as an approval card shows it."""
        texts = {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in self.arguments.items()
        }
        places = {name: f"{to} ({self.arguments[name]})" for name, to in self.destinations.items()}
        return texts | places | self.action.preview(self.arguments)

    def is_cleared(self, call: Call) -> bool:
        """Whether the call needs no approval, or has the one that it needs."""
        return self.approval == "none" or (
            call.approved and call.approval in (self.approval, "admin")
        )


@dataclass
class Planner:
    manifest_file: ManifestFile
    actions: Catalog
    access: Access
    chat: Chat

    async def plan(self, request: Request, call: Call, *, fresh: bool = True) -> Plan:
        """Check a call. Raises an ActionError, for the model to read, if it cannot go ahead.

        Rights are looked up last, and afresh before an effect or a fetch of internal data.
        """
        if (declared := self.actions.get(call.name)) is None:
            raise ActionError(f"There is no action called {call.name}.")
        context = await self.access.context(request, fresh=call.approved)
        self._approval(context, declared)
        action, arguments = _checked(declared, call)
        if call.approved and not _is_as_shown(action, arguments, call):
            raise Refused(CHANGED)
        places = {
            name: await self.access.destination(context, arguments[name])
            for name in action.destinations
            if arguments[name] is not None
        }
        arguments |= {name: self._reference(channel) for name, channel in places.items()}
        is_private = action.private or action.tool in PRIVATE_TOOLS
        is_stale = bool(places) or not call.approved
        runs_now = call.approved or self._approval(context, action) == "none"
        if fresh and is_stale and runs_now and (is_private or not action.read_only):
            # When quota is short, a read relies on Slack's events. An effect waits.
            must_ask = not action.read_only or action.outbound or bool(places)
            ask = must_ask or await self.access.directory.can_afford_fresh()
            context = await self.access.context(request, fresh=ask)
        if is_private:
            context = await self.access.with_audience(context, fresh=fresh)
        approval = self._approval(context, action)
        rule = (
            BUILT_IN
            if action.tool or action.origin_only
            else self.manifest_file.current.actions[action.name]
        )
        return Plan(
            action, context, arguments, places, approval, rule.options, rule.timeout_seconds
        )

    def recheck(self, plan: Plan, call: Call) -> None:
        """Ask policy again, with no wait, since an admin may have edited the manifest meanwhile."""
        if not replace(plan, approval=self._approval(plan.context, plan.action)).is_cleared(call):
            raise Refused(NEEDS_MORE)
        current = self.actions.get(call.name)
        if current is None or current.preview(plan.arguments) != plan.action.preview(
            plan.arguments
        ):
            raise Refused(CHANGED)

    def _approval(self, context: PolicyContext, action: Action) -> Approval:
        verdict = self.access.decide(context, Run(action))
        if not verdict.allowed:
            raise Refused(verdict.refusal)
        return verdict.approval

    def _reference(self, channel: Channel) -> str:
        return (
            self.chat.link(ThreadRef(channel.id, channel.thread)) if channel.thread else channel.id
        )


def _is_as_shown(action: Action, arguments: Json, call: Call) -> bool:
    same_arguments: bool = arguments == json.loads(call.arguments)
    return same_arguments and action.preview(arguments).items() <= call.shown.items()


def _checked(action: Action, call: Call) -> tuple[Action, Json]:
    try:
        arguments = action.validate(call.arguments)
        return action.given(arguments), arguments
    except ActionError:
        raise
    except Exception as error:  # a team's own validator can raise anything
        log.exception("argument check failed", action=action.name)
        fault = f"{type(error).__name__}: {error}"
        raise ActionError(f"Checking the arguments raised {fault}.") from error
