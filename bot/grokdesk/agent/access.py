"""What a person may do in a conversation: gathers the facts, and asks policy."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import structlog

from grokdesk.agent.finding.toolbox import FIND_TOOLS, MAX_FUNCTIONS, Selection, Toolbox, size_of
from grokdesk.agent.store.loaded import LoadedTools
from grokdesk.agent.store.transcript import ThreadFlags, Transcript
from grokdesk.config import Manifest, ManifestFile
from grokdesk.db.database import Database
from grokdesk.declare import Action, Audience, Catalog, Offer
from grokdesk.errors import ActionError, ChatRefused, Refused
from grokdesk.policy import (
    NO_SUCH_CHANNEL,
    PRIVATE_TOOLS,
    Administer,
    Decide,
    Join,
    Permission,
    PolicyContext,
    PostTo,
    Read,
    Run,
    SendTo,
    UseTool,
    Verdict,
    decide,
    openable_tools,
)
from grokdesk.ports import Chat, Directory, Origin
from grokdesk.records import (
    Approvers,
    Call,
    Channel,
    Function,
    Person,
    Question,
    Request,
    ServerTool,
    TurnRequest,
)

DESCRIBE_SECONDS = 2
NO_SUCH_PERSON = "I know nobody by that name. Pick them with an @-mention."

log = structlog.get_logger()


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


@dataclass
class Offers:
    """Lists the actions and server tools that the model may use for one person in one place."""

    manifest_file: ManifestFile
    actions: Catalog
    access: Access

    def __post_init__(self) -> None:
        self._toolbox = Toolbox(self.manifest_file, self.actions)

    def tools(self, context: PolicyContext) -> tuple[ServerTool, ...]:
        tools = self.manifest_file.current.for_channel(context.channel).tools
        return tuple(
            tools.offer(name)
            for name in tools.rules()
            if self.access.decide(context, UseTool(name)).allowed
        )

    async def select(self, context: PolicyContext) -> Selection:
        # A private action is offered beside guests too, so that its refusal can say where to ask.
        context, catalog = replace(context, guests_present=False), self.actions
        if catalog.has_servers or len(catalog) > MAX_FUNCTIONS:
            return await self._toolbox.select(context)
        actions = (action for name, action in sorted(catalog.items()) if name != FIND_TOOLS)
        return Selection(
            [each for each in actions if self.access.decide(context, Run(each)).allowed]
        )

    async def functions(
        self, context: PolicyContext, selection: Selection, loaded: Sequence[str]
    ) -> tuple[Function, ...]:
        """What is always shown, then the way to find the rest, then what the thread has loaded."""
        functions = await self._described(context, selection.shown)
        if selection.hidden:
            finder = self.actions[FIND_TOOLS].function
            servers = ", ".join(sorted({group.title for group in selection.hidden}))
            functions.append(replace(finder, description=f"{finder.description} {servers}"))
            functions += await self._described(context, selection.pick(loaded))
        return tuple(functions)

    async def offered(self, context: PolicyContext, actions: Sequence[Action]) -> list[Action]:
        """The actions that their own `describe` hooks do not hide."""
        names = {function.name for function in await self._described(context, actions)}
        return [each for each in actions if each.name in names]

    async def load(self, request: Request, actions: Sequence[Action]) -> tuple[str, ...]:
        """Load hidden actions into a thread. Returns the names of all that it now has."""
        sizes = {each.name: size_of(each) for each in actions}
        return await LoadedTools(self.access.db).add(request, sizes)

    async def _described(self, context: PolicyContext, actions: Sequence[Action]) -> list[Function]:
        context = replace(context, guests_present=False)
        pending = {each.name: self._dynamic(context, each) for each in actions if each.describe}
        described = dict(zip(pending, await asyncio.gather(*pending.values()), strict=True))
        functions = (
            described.get(each.name) if each.describe else self._static(context, each)
            for each in actions
        )
        return list(filter(None, functions))

    def _static(self, context: PolicyContext, action: Action) -> Function:
        if action.tool not in PRIVATE_TOOLS:
            needed = action.section_arguments.values()
            is_idle = needed and not any(map(self.manifest_file.raw.get, needed))
            return action.without_section_arguments if is_idle else action.function
        sources = ", ".join(openable_tools(self.manifest_file.current, context))
        return replace(
            action.function, description=f"{action.description}\n\nThe sources: {sources}."
        )

    async def _dynamic(self, context: PolicyContext, action: Action) -> Function | None:
        """Add what the action's `describe` hook says now. None hides the action."""
        assert action.describe
        if action.private and (await self.access.with_audience(context)).guests_present:
            return action.function  # what it would add, such as a database's schema, is internal
        try:
            offer = Offer(
                requester=context.person,
                options=action.parse_options(
                    {}
                    if action.needs_no_rule
                    else self.manifest_file.current.actions[action.name].options
                ),
                folder=self.manifest_file.path.parent,
                admits=partial(self.access.admits, context),
            )
            async with asyncio.timeout(DESCRIBE_SECONDS):
                more = await action.describe(offer)
        except Exception:
            log.exception("an action is offered with only its docstring", action=action.name)
            return action.function
        if more is None:
            return None
        description = f"{action.description}\n\n{self.manifest_file.secrets.redact(more)}".strip()
        return replace(action.function, description=description)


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
