"""Whether a trigger may still run, who may set it off, and what a run of it may do."""

from dataclasses import dataclass, replace

from grokdesk.agent.access import Access
from grokdesk.agent.playbooks import Playbooks
from grokdesk.agent.privacy import has_fetched_internal_data
from grokdesk.declare import Catalog
from grokdesk.errors import Refused
from grokdesk.features.triggers.records import Trigger
from grokdesk.policy import Delegate, PolicyContext, Run
from grokdesk.records import Mandate, Person, Request

NOT_A_MEMBER = "Its owner is not an active, full member of this workspace."
OWNER_HAS_LEFT = "Its owner is not in the private channel that it watches."
GUEST_CAN_READ = "Its task holds internal data, and a guest can read its channel."


@dataclass
class Rights:
    access: Access
    actions: Catalog
    playbooks: Playbooks

    async def mandate(self, trigger: Trigger | None, user: str, *, by_person: bool) -> Mandate:
        if trigger is None or not (by_person or user == trigger.owner):
            return Mandate()  # it was deleted, or given to someone else, while the run waited
        actions = frozenset({*trigger.actions, *(["open_playbook"] if trigger.playbook else [])})
        if not by_person:
            return Mandate(actions, trigger.approvers)
        # Any member may write a task in Slack, and must not gain a colleague's rights by it.
        author = await self.access.directory.person(trigger.owner) if trigger.made_in else None
        return Mandate(actions, author=author)

    async def check(self, trigger: Trigger, run: Request) -> None:
        """Raise an ActionError if, as things now stand, the trigger must pause."""
        directory = self.access.directory
        owner = await directory.person(trigger.owner)
        if owner.is_guest or owner.is_bot or not owner.is_active:
            raise Refused(NOT_A_MEMBER)
        context = PolicyContext(owner, await directory.channel(run.place.channel))
        if trigger.made_in and (
            refusal := self.access.decide(context, Delegate("create_trigger")).refusal
        ):
            raise Refused(refusal)
        if run.place.is_hidden:
            private = await has_fetched_internal_data(self.access.db, run.place)
            await self.access.destination(
                replace(context, private=private), f"<#{run.place.channel}>"
            )
        elif trigger.channel and not await self._can_see(context):
            raise Refused(OWNER_HAS_LEFT)
        if trigger.private and await self.has_guests(owner, run.place.channel):
            raise Refused(GUEST_CAN_READ)

    async def may_set_off(self, trigger: Trigger, person: Person, channel: str) -> bool:
        """Whether a run with this person's rights could do a reaction trigger's job."""
        context = PolicyContext(person, await self.access.directory.channel(channel))
        if person.is_guest or not person.is_active or not await self._can_see(context):
            return False
        if trigger.playbook and await self.playbooks.refusal(trigger.playbook, context):
            # If it is closed to the owner too, the run goes ahead and pauses the trigger.
            owner = replace(context, person=await self.access.directory.person(trigger.owner))
            if not await self.playbooks.refusal(trigger.playbook, owner):
                return False
        manifest = self.access.manifest_file.current
        await self.actions.wait_until_loaded(trigger.actions)
        theirs = await self.actions.of(person.id)
        listed = [
            action
            for action in map(theirs.get, trigger.actions)
            if action and (rule := manifest.rule_for(action.name, action.server)) and rule.enabled
        ]
        context = replace(context, by_person=True)
        needed = [each for each in listed if not each.read_only]
        allowed = [self.access.decide(context, Run(each)).allowed for each in needed or listed]
        # The job is its effects. If it has none, any one source may be enough.
        return all(allowed) if needed else any(allowed) or not listed

    async def _can_see(self, context: PolicyContext) -> bool:
        channel = context.channel
        return not channel.is_private or await self.access.directory.is_member(
            context.person.id, channel.id
        )

    async def has_guests(self, owner: Person, channel: str) -> bool:
        """Whether a guest or another organisation can read a channel."""
        context = PolicyContext(owner, await self.access.directory.channel(channel))
        audience = await self.access.with_audience(context, fresh=True)
        return audience.has_outsiders or audience.guests_present
