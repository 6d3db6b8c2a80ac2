"""Policy for a job in Slack. A job takes long, so each check uses the state of things now."""

from dataclasses import dataclass, replace

from grokdesk.agent.access import Access
from grokdesk.agent.calls import CallExecutor
from grokdesk.config import ManifestFile
from grokdesk.declare import Action, Catalog
from grokdesk.features.table_jobs.settings import ACTION
from grokdesk.features.table_jobs.spec import JobError, Owner, Spec
from grokdesk.policy import Converse, Delegate, PolicyContext
from grokdesk.records import Call, Request, ToolCall

GUEST_PRESENT = (
    "It holds internal data, and a guest can read this channel. Ask me in a direct message."
)


@dataclass(frozen=True)
class JobAccess:
    access: Access
    actions: Catalog
    manifest_file: ManifestFile

    async def owner_of(self, call: Call, spec: Spec) -> Owner:
        context = await self.access.context(call.turn_request)
        owner = Owner(context.person, context.channel, call.place.thread, context.private)
        if self.fetches_internal_data(owner, spec):
            context = await self.access.with_audience(context, fresh=True)
        return replace(owner, guests_present=context.guests_present)

    async def current_owner(self, owner: Owner) -> Owner:
        """The owner and the channel as they are now. Raises JobError if the job may not go on."""
        now = await self.access.with_audience(await self._fresh_context(owner))
        if refusal := self.access.decide(now, Delegate(ACTION)).refusal:
            raise JobError(refusal)
        return replace(
            owner, person=now.person, channel=now.channel, guests_present=now.guests_present
        )

    def fetches_internal_data(self, owner: Owner, spec: Spec) -> bool:
        """Whether a job uses a private action or tool. One that is gone counts as private."""
        actions = map(self.actions.get, spec.actions)
        rules = self.manifest_file.current.for_channel(owner.channel).tools.rules()
        tools = map(rules.get, spec.tools)
        return any(each is None or each.private or each.may_be_private for each in actions) or any(
            each is None or each.is_private for each in tools
        )

    async def refusal_to_show(self, owner: Owner, spec: Spec) -> str:
        """Why the job's rows may not be put in its thread now, or an empty string."""
        context = await self._fresh_context(owner)
        if self.fetches_internal_data(owner, spec):
            context = await self.access.with_audience(context, fresh=True)
        return self.access.decide(context, Converse()).refusal or (
            GUEST_PRESENT if context.guests_present else ""
        )

    async def _fresh_context(self, owner: Owner) -> PolicyContext:
        return await self.access.context(Request("", owner.person.id, owner.place), fresh=True)


@dataclass(frozen=True)
class ActionsForRows:
    """Runs the bot's read-only actions for a job's rows, with the usual policy and audit."""

    actions: Catalog
    calls: CallExecutor

    def find(self, name: str) -> Action | None:
        action = self.actions.get(name)
        # A built-in is charged to its turn, and a row has no turn.
        return None if action is None or action.tool else action

    async def run(self, key: str, owner: Owner, call: ToolCall) -> str:
        # The owner's flag, since rows know nothing that the thread has learnt since the draft.
        return await self.calls.run_read_only(
            key, owner.person.id, owner.place, call, private=owner.private
        )
