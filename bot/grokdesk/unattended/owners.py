"""Whether a job's owner may still run it, and what they are told when it fails or pauses."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from grokdesk.agent.access import Access
from grokdesk.agent.privacy import has_fetched_internal_data
from grokdesk.errors import ChatRefused, Refused
from grokdesk.policy import Delegate, PolicyContext, PostTo
from grokdesk.records import Channel, Notice, ThreadRef
from grokdesk.slack.chat import SlackChat
from grokdesk.unattended.jobs import Job

MAX_FAILURES = 3
KEEPS_FAILING = f"Its last {MAX_FAILURES} runs ended with no answer."


@dataclass
class Owners:
    """Checks the rights of the owners of one kind of job, and keeps them informed."""

    noun: str  # "schedule" has the action `create_schedule` and the command `/grok schedules`
    access: Access
    chat: SlackChat
    save_pause: Callable[[str, str, str, str], Awaitable[None]]  # key, by, the job's id, why

    async def destination(self, job: Job, channel: str, run: ThreadRef | None = None) -> str:
        """Where a job posts: `channel`, or else its owner's direct messages.

        Raises an ActionError if, as things now stand, the job or this run of it may not.
        """
        directory = self.chat.directory
        fetched = run is not None and await has_fetched_internal_data(self.access.db, run)
        private = job.private or fetched
        # A crowd of runs must not use up the look-ups that people's requests need.
        fresh = private or await self._has_spare_lookups()
        owner = await directory.person(job.owner, fresh=fresh)
        context = PolicyContext(owner, Channel(""), private=private)
        if refusal := self.access.decide(context, Delegate(f"create_{self.noun}")).refusal:
            raise Refused(refusal)
        if channel:
            if not fresh and await self._is_known_to_be_open(context, channel):
                return channel
            return (await self.access.destination(context, f"<#{channel}>")).id
        try:
            return await directory.dm(job.owner)
        except ChatRefused as error:
            raise Refused(f"Slack refused a direct message: {error.reason}.") from error

    async def fail(self, turn: str, job: Job, why: Notice, failures: int) -> None:
        """Report a failed run, and pause the job if `failures` in a row are too many."""
        text = f"A run of your {self.noun} “{job.title}” did not finish. {why.text}"
        await self.tell(f"{turn}:failed", job, replace(why, text=text))
        if failures >= MAX_FAILURES and not job.paused:
            await self.pause(turn, job, KEEPS_FAILING)

    async def pause(self, key: str, job: Job, why: str) -> None:
        # Told first, since a crash after the pause would leave nothing to send the message.
        text = f"I paused your {self.noun} “{job.title}”. {why} See /grok {self.noun}s to resume."
        await self.tell(f"{key}:paused", job, Notice(text))
        await self.save_pause(key, "bot", job.id, why)

    async def tell(self, key: str, job: Job, notice: Notice) -> None:
        """Send the owner a direct message, once for each key."""
        with suppress(ChatRefused):  # a deactivated account takes no messages
            await self.chat.notify(key, job.owner, notice)

    async def _has_spare_lookups(self) -> bool:
        has_spare = self.chat.api.pacer.has_spare_quota
        return await has_spare("conversations.info") and await has_spare("users.info")

    async def _is_known_to_be_open(self, context: PolicyContext, channel_id: str) -> bool:
        """Whether the directory, as Slack's events have left it, allows a post in a channel."""
        directory = self.chat.directory
        channel = await directory.channel(channel_id)
        is_member = channel.is_private and await directory.is_member(context.person.id, channel_id)
        return self.access.decide(context, PostTo(channel, is_member, False)).allowed
