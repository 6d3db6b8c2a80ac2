"""Works out what a call would do, and whether policy allows it."""

import json
from copy import deepcopy
from dataclasses import dataclass, replace

import structlog

from grokdesk.agent.access import Access
from grokdesk.agent.hooks import InertWorkspace, run_card, run_check
from grokdesk.agent.personal import action_for
from grokdesk.agent.store.threads import Fetch
from grokdesk.config import ActionRule, ManifestFile
from grokdesk.declare import Action, Audience, Catalog, Context
from grokdesk.declare.context import Memory, Workspace
from grokdesk.declare.wording import labelled, sentence_of
from grokdesk.errors import ActionError, Refused
from grokdesk.policy import (
    PRIVATE_TOOLS,
    PolicyContext,
    Run,
    approval_mode,
    approvers_in_words,
    satisfies,
    with_admin,
)
from grokdesk.ports import Chat
from grokdesk.records import Approval, Approvers, Call, Channel, Json, Request, ThreadRef

BUILT_IN = ActionRule(enabled=True, timeout_seconds=600)  # research can take minutes
CHANGED = "The action has changed since its card was shown. Call it again."
NEEDS_MORE = "This now needs an approval that it does not have. Call it again to ask for that."
NO_APPROVER = "Nobody can approve this, so nothing was done."

log = structlog.get_logger()


class CheckFailed(ActionError):
    """What an action's `check` said. It can hold data, so it is guarded as a result would be."""

    def __init__(self, message: str, fetch: Fetch, *, private: bool) -> None:
        super().__init__(message)
        self.fetch = fetch
        self.private = private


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

    @property
    def resolved(self) -> Json:
        """A copy of the arguments with a Channel for each destination, for rules and hooks."""
        return deepcopy(self.arguments) | self.destinations

    def is_cleared(self, call: Call) -> bool:
        """Whether the call needs no approval, or has the one that it needs."""
        return satisfies(call.approval if call.approved else "none", self.approval)


@dataclass(frozen=True)
class Proposal:
    """What a card says, and whom it waits for. Each is a field of Call."""

    approval: Approval
    approvers: tuple[str, ...]
    sentence: str
    shown: Json
    markdown: tuple[str, ...]
    version: str
    thread_only: tuple[str, ...]
    public_sentence: str
    private: bool  # storing it marks the thread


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
        declared = await action_for(self.actions, call.name, call.user)
        if declared and declared.check:
            # A check is a wait, so rights are looked up on both sides of it.
            plan = await self._authorise(request, call, fresh=fresh and declared.private)
            await self._check(call, plan)
            if not (call.approved or plan.is_cleared(call)):
                return plan
        return await self._authorise(request, call, fresh=fresh)

    async def propose(self, call: Call, plan: Plan) -> Proposal:
        """Make a planned call's card. Raises ActionError if nobody could approve it."""
        action, redact = plan.action, self.manifest_file.secrets.redact
        # Whatever the rules say of an edit, a card takes somebody's click.
        approval: Approval = "requester" if plan.approval == "none" else plan.approval
        approvers = await self._approvers(call, approval)  # first, as preparing can cost money
        prepared = await action.prepare(call, plan.arguments)
        if prepared.needs_admin:
            approval = with_admin(approval)
            approvers = await self._approvers(call, approval)
        sentence, is_private = prepared.sentence, False
        # Another editor may not use the requester's rights to look up values of their choice.
        is_borrowed = action.private and call.edited_by not in ("", call.user)
        if action.card and not sentence and not is_borrowed:
            ctx, _ = self._hook_context(call, plan)
            sentence = await run_card(action, ctx, plan.resolved, plan.timeout_seconds)
            is_private = action.private and bool(sentence)
        places = {
            name: f"{to} ({plan.arguments[name]})" if to.thread else str(to)
            for name, to in plan.destinations.items()
        }
        lines = places | action.preview(plan.arguments) | prepared.lines
        shown, markdown = labelled(action, plan.arguments, lines)
        standard = redact(sentence_of(action))
        return Proposal(
            approval,
            approvers,
            redact(sentence) or standard,
            shown,
            markdown,
            action.version,
            prepared.thread_only,
            public_sentence=standard if is_private else "",
            private=is_private,
        )

    async def reassignment(self, call: Call) -> tuple[Approval, tuple[str, ...]] | None:
        """Who decides an open card now, if that has changed. Raises ActionError if nobody does."""
        needed = await self._approval_now(call)
        if satisfies(call.approval, needed):
            if call.approval == "requester" or not call.approvers:
                return None
            able = await self._approvers(call, call.approval)
            return (call.approval, able) if set(able).isdisjoint(call.approvers) else None
        if call.approval == with_admin(call.approval):  # perhaps for its cost, which still counts
            action = await self.actions.find(call.name, call.user)
            if action and (await action.prepare(call, json.loads(call.arguments))).needs_admin:
                needed = with_admin(needed)
        return needed, await self._approvers(call, needed)

    async def _approval_now(self, call: Call) -> Approval:
        await self.actions.wait_until_loaded([call.name])
        manifest = self.manifest_file.current
        action = await self.actions.find(call.name, call.user)
        rule = action and manifest.rule_for(call.name, action.server)
        is_plain = rule and rule.enabled and not rule.approval_rules and not call.is_unasked
        if action and not action.tool and is_plain:
            needed = approval_mode(manifest, action)  # with no look-up in Slack
        else:
            try:
                needed = (await self._authorise(call.turn_request, call, fresh=False)).approval
            except ActionError:  # it cannot run, and an approval would be told why
                return call.approval
        return "requester" if needed == "none" else needed

    async def _approvers(self, call: Call, approval: Approval) -> tuple[str, ...]:
        if able := await self.access.approvers(replace(call, approval=approval)):
            return able
        is_excluded = isinstance(approval, Approvers) and not approval.self
        besides = ", other than the person who asked" if is_excluded else ""
        raise Refused(
            f"{NO_APPROVER} It needs {approvers_in_words(approval)}{besides}. "
            "Ask an admin to check who approves it."
        )

    async def _check(self, call: Call, plan: Plan) -> None:
        ctx, audiences = self._hook_context(call, plan)
        try:
            await run_check(plan.action, ctx, plan.resolved, plan.timeout_seconds)
        except Refused:
            raise
        except ActionError as error:
            fetch = Fetch(call.id, call.name, tuple(audiences))
            raise CheckFailed(str(error), fetch, private=plan.action.private) from error

    def _hook_context(self, call: Call, plan: Plan) -> tuple[Context, list[Json]]:
        inert = InertWorkspace(self.access.db, call.place, self.manifest_file.secrets.redact)
        return self.action_context(call, plan, inert, inert)

    def action_context(
        self, call: Call, plan: Plan, workspace: Workspace, memory: Memory
    ) -> tuple[Context, list[Json]]:
        """An action's context, and a list that fills with the audiences that it admits."""
        audiences: list[Json] = []

        def admit(audience: Audience) -> bool:
            if is_admitted := self.access.admits(plan.context, audience):
                audiences.append({"users": audience.users, "channels": audience.channels})
            return is_admitted

        ctx = Context(
            requester=plan.context.person,
            options=plan.action.parse_options(plan.options),
            folder=self.manifest_file.path.parent,
            admits=admit,
            thread_link=self.chat.link(call.place),
            idempotency_key=call.id,
            workspace=workspace,
            memory=memory,
            private=plan.context.private,
            approved=call.approved,
        )
        return ctx, audiences

    async def _authorise(self, request: Request, call: Call, *, fresh: bool) -> Plan:
        if (declared := await action_for(self.actions, call.name, call.user)) is None:
            raise ActionError(f"There is no action called {call.name}.")
        context = await self.access.context(request, fresh=fresh and call.approved)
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
        is_private = action.private or action.may_be_private or action.tool in PRIVATE_TOOLS
        is_stale = bool(places) or not call.approved
        runs_now = call.approved or self._approval(context, action, arguments | places) == "none"
        if fresh and is_stale and runs_now and (is_private or not action.read_only):
            # When quota is short, a read relies on Slack's events. An effect waits.
            must_ask = not action.read_only or action.outbound or bool(places)
            ask = must_ask or await self.access.directory.can_afford_fresh()
            context = await self.access.context(request, fresh=ask)
        if is_private:
            context = await self.access.with_audience(context, fresh=fresh)
        approval = self._approval(context, action, arguments | places)
        rule = (
            BUILT_IN
            if action.tool or action.origin_only or action.needs_no_rule
            else self.manifest_file.current.rule_for(action.name, action.server)
        )
        assert rule  # policy has just allowed it
        return Plan(
            action, context, arguments, places, approval, rule.options, rule.timeout_seconds
        )

    def recheck(self, plan: Plan, call: Call) -> None:
        """Ask policy again, with no wait, since an admin may have edited the manifest meanwhile."""
        approval = self._approval(plan.context, plan.action, plan.arguments | plan.destinations)
        if not replace(plan, approval=approval).is_cleared(call):
            raise Refused(NEEDS_MORE)
        # A person's own tool compares itself with their account and its server as it runs.
        current = plan.action if plan.action.personal else self.actions.get(call.name)
        if current is None or current.version != plan.action.version:
            raise Refused(CHANGED)

    def _approval(
        self, context: PolicyContext, action: Action, arguments: Json | None = None
    ) -> Approval:
        verdict = self.access.decide(context, Run(action, arguments))
        if not verdict.allowed:
            raise Refused(verdict.refusal)
        return verdict.approval

    def _reference(self, channel: Channel) -> str:
        return (
            self.chat.link(ThreadRef(channel.id, channel.thread)) if channel.thread else channel.id
        )


def _is_as_shown(action: Action, arguments: Json, call: Call) -> bool:
    then, now = call.version, action.version
    if not then:  # 0.1.0 stored it on the card, without the part for a tool's description
        then, now = call.shown.get("→ version", ""), now.partition(".")[0]
    return bool(arguments == json.loads(call.arguments) and now == then)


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
