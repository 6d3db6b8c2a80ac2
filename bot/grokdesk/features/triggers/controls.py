"""Who may see a trigger, and what its buttons do."""

from grokdesk.agent.canceller import TurnCanceller
from grokdesk.config.manifest import SLACK_ID
from grokdesk.errors import ActionError, ChatRefused
from grokdesk.features.triggers.records import Trigger, run_key
from grokdesk.features.triggers.rights import Rights
from grokdesk.features.triggers.store import Triggers
from grokdesk.policy import PolicyContext
from grokdesk.ports import Directory
from grokdesk.records import HIDDEN, Click, Request, ThreadRef
from grokdesk.unattended.controls import Controls
from grokdesk.unattended.owners import Owners

IN_MANIFEST = "It comes from my settings file, so an admin deletes it there."
OUT_OF_SIGHT = "Its channel is gone, or is private and not open to its owner and me."


async def visible_channel(directory: Directory, user: str, reference: str) -> str | None:
    """The id of a trigger's channel, or None if it is private to others or cannot be found."""
    if not reference:
        return ""
    # A channel that is known by its id needs no call to Slack.
    find = directory.channel if SLACK_ID.fullmatch(reference) else directory.find_channel
    try:
        channel = await find(reference)
    except ChatRefused:
        return None
    if channel and (not channel.is_private or await directory.is_member(user, channel.id)):
        return channel.id
    return None


class TriggerControls(Controls[Trigger]):
    def __init__(
        self,
        triggers: Triggers,
        owners: Owners,
        canceller: TurnCanceller,
        rights: Rights,
    ) -> None:
        super().__init__(owners, canceller)
        self._triggers = triggers
        self._rights = rights

    async def find(self, click: Click) -> Trigger | None:
        trigger = await self._triggers.get(click.value)
        if trigger is None or trigger.owner == click.user:
            return trigger
        channel = await visible_channel(self.owners.chat.directory, click.user, trigger.channel)
        return None if channel is None else trigger

    async def resume(self, click: Click, job: Trigger) -> bool:
        if job.paused:
            await self._check_rights(job)
            await self._triggers.resume(click.key, click.user, job.id)
        return bool(job.paused)

    async def delete(self, click: Click, job: Trigger) -> None:
        if job.made_in is None:
            raise ActionError(IN_MANIFEST)
        await self._triggers.delete(click.key, click.user, job.id)

    def turn_prefix(self, job: Trigger) -> str:
        return run_key(job.id, "")

    async def _check_rights(self, trigger: Trigger) -> None:
        """Raise an ActionError if its next run would only pause it again."""
        directory = self.owners.chat.directory
        owner = await directory.person(trigger.owner, fresh=True)
        if (channel := await visible_channel(directory, owner.id, trigger.channel)) is None:
            raise ActionError(OUT_OF_SIGHT)
        if not channel:  # its rights depend on where each reaction is made
            return
        place = ThreadRef(channel, HIDDEN if trigger.source == "webhook" else "")
        await self._rights.check(trigger, Request("", owner.id, place))
        if trigger.playbook:
            context = PolicyContext(owner, await directory.channel(channel))
            await self._rights.playbooks.open(trigger.playbook, context)
