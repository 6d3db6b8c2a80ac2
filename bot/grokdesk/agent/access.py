"""What a person may do in a conversation: gathers the facts, and asks policy."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from grokdesk.agent.finding.selection import FIND_TOOLS
from grokdesk.agent.store.transcript import ThreadFlags, Transcript
from grokdesk.config import Manifest, ManifestFile
from grokdesk.db.database import Database
from grokdesk.declare import Audience
from grokdesk.errors import ActionError, ChatRefused, Refused
from grokdesk.policy import (
    NO_SUCH_CHANNEL,
    Administer,
    Decide,
    Join,
    Permission,
    PolicyContext,
    PostTo,
    Read,
    SendTo,
    Verdict,
    decide,
)
from grokdesk.ports import Chat, Directory, Origin
from grokdesk.records import (
    Approvers,
    Call,
    Channel,
    Person,
    Question,
    Request,
    TurnRequest,
)

NO_SUCH_PERSON = "I know nobody by that name. Pick them with an @-mention."


@dataclass
class Access:
    """Answers permission questions, looking up whatever policy needs to know."""

    db: Database
    manifest_file: ManifestFile
    directory: Directory
    chat: Chat
    origins: Mapping[str, Origin]

    def decide(self, context: PolicyContext, permission: Permission) -> Verdict:
        return decide(self.manifest_file.current, context, permission)

    async def context(self, request: Request, *, fresh: bool = False) -> PolicyContext:
        """Look up a request's person, channel and thread. `fresh` bypasses the caches."""
        person, channel, flags = await asyncio.gather(
            self.directory.person(request.user, fresh=fresh),
            self.directory.channel(request.place.channel, fresh=fresh),
            Transcript(self.db).flags(request.place),
        )
        return await self.with_mandate(
            self.policy_context(request, person, channel, flags), request
        )

    async def with_mandate(self, context: PolicyContext, request: Request) -> PolicyContext:
        """Add what limits the request's turn. Anything that offers or runs an action needs it."""
        mandate = await self._origin(request).mandate(request)
        if mandate is None:
            return context
        # Finding gives only what is listed, and is offered only if a request cannot hold it all.
        return replace(context, mandate=replace(mandate, actions=mandate.actions | {FIND_TOOLS}))

    def _origin(self, request: Request) -> Origin:
        return self.origins[request.origin if isinstance(request, TurnRequest) else ""]

    def policy_context(
        self, request: Request, person: Person, channel: Channel, flags: ThreadFlags
    ) -> PolicyContext:
        """Build the context from facts that the caller has already looked up."""
        # The event is newer than anything in the directory's cache.
        if isinstance(request, Question) and request.shared:
            channel = replace(channel, is_shared=True)
        origin = self._origin(request)
        return PolicyContext(
            person,
            channel,
            flags.private,
            flags.unsure,
            unattended=origin.is_unattended,
            extra_actions=origin.extra_actions,
            only_source=flags.only_source,
            by_person=origin.is_by_person,
        )

    async def with_audience(self, context: PolicyContext, *, fresh: bool = False) -> PolicyContext:
        """Add to a context whether a guest can read its channel."""
        return await _with_audience(self.directory, context, fresh=fresh)

    def admits(self, context: PolicyContext, audience: Audience) -> bool:
        return self.decide(context, Join(audience)).allowed

    async def is_admin(self, user: str) -> bool:
        person = await self.directory.person(user, fresh=True)
        return self.decide(PolicyContext(person, Channel("")), Administer()).allowed

    async def approvers(self, call: Call) -> tuple[str, ...]:
        """The people whom a call's card waits for. There may be none."""
        approval = call.approval
        if approval == "admin":
            if admins := await self.directory.admins():
                return tuple(admins)
        elif not isinstance(approval, Approvers):
            return (call.user,)
        entries = approval.by if isinstance(approval, Approvers) else ()
        for fresh in False, True:  # before anyone is told that there is nobody, ask Slack again
            people = await self.directory.candidates(entries, fresh=fresh)
            contexts = (PolicyContext(person, Channel("")) for person in people)
            if able := [c.person.id for c in contexts if self.decide(c, Decide(call)).allowed]:
                return tuple(able)
        return ()

    async def refusal_to_read(self, context: PolicyContext, channel: Channel) -> str:
        """Why a channel may not be read for a reply here, or "" if it may."""
        return await refusal_to_read(self.manifest_file.current, self.directory, context, channel)

    async def destination(self, context: PolicyContext, reference: str) -> Channel:
        """Resolve a reference to a channel or a person. Raises Refused if the bot may not post."""
        with refusals_as_action_errors():
            channel = await self.directory.find_channel(reference)
        if channel is None:
            return await self._recipient(context, reference)
        is_member = await _is_member(self.directory, context, channel)
        has_guests = context.private and await self.directory.has_guests(channel.id, fresh=True)
        if refusal := self.decide(context, PostTo(channel, is_member, has_guests)).refusal:
            raise Refused(refusal)
        with refusals_as_action_errors():
            linked = await self.chat.find_thread(reference)
        return replace(channel, thread=linked.thread) if linked else channel

    async def _recipient(self, context: PolicyContext, reference: str) -> Channel:
        with refusals_as_action_errors():
            people = await self.directory.find_people(reference)
        if not people:
            raise Refused(NO_SUCH_PERSON if "@" in reference else NO_SUCH_CHANNEL)
        if len(people) > 1:
            some = ", ".join(f"{p.full_name or p.name} (@{p.handle}, {p.id})" for p in people[:10])
            raise Refused(f"{len(people)} people go by that name: {some}. Which one is meant?")
        (person,) = people
        if refusal := self.decide(context, SendTo(person)).refusal:
            raise Refused(refusal)
        name = person.full_name or person.name
        return Channel(person.id, name, is_private=True, is_dm=True, is_person=True)


async def refusal_to_read(
    manifest: Manifest, directory: Directory, context: PolicyContext, channel: Channel
) -> str:
    """`Access.refusal_to_read`, for the chat's own reader, which is built before `Access`."""
    if channel.id != context.channel.id:
        context = await _with_audience(directory, context, fresh=True)
    is_member = await _is_member(directory, context, channel)
    return decide(manifest, context, Read(channel, is_member)).refusal


async def _with_audience(
    directory: Directory, context: PolicyContext, *, fresh: bool
) -> PolicyContext:
    if context.channel.is_dm or context.has_outsiders:
        return context
    return replace(
        context, guests_present=await directory.has_guests(context.channel.id, fresh=fresh)
    )


async def _is_member(directory: Directory, context: PolicyContext, channel: Channel) -> bool:
    """Membership matters, and is looked up, only for a private channel."""
    return channel.is_private and await directory.is_member(context.person.id, channel.id)


@contextmanager
def refusals_as_action_errors() -> Iterator[None]:
    """Turn a refusal from Slack into an error that the model can read."""
    try:
        yield
    except ChatRefused as refusal:
        raise ActionError(f"Slack refused that: {refusal.code}.") from refusal
