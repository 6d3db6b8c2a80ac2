"""The parts that every feature works with."""

import asyncio
from dataclasses import dataclass, field, replace

from grokdesk.agent.access import with_audience
from grokdesk.agent.store.transcript import ThreadFlags
from grokdesk.budget.estimates import Prices
from grokdesk.config import Manifest, ManifestFile
from grokdesk.declare import Catalog
from grokdesk.policy import Administer, Permission, PolicyContext, Verdict, decide
from grokdesk.ports import Chat, Directory, Model, Origin, Queue
from grokdesk.records import Channel, Person, Question, Request, TurnRequest
from grokdesk.runtime.events import Events
from grokdesk.store import Store


@dataclass(frozen=True)
class Services:
    manifest_file: ManifestFile
    actions: Catalog
    store: Store
    model: Model
    chat: Chat
    directory: Directory
    queue: Queue
    origins: dict[str, Origin]
    events: Events
    prices: Prices = field(default_factory=Prices)

    @property
    def manifest(self) -> Manifest:
        return self.manifest_file.current

    def redact(self, text: str) -> str:
        return self.manifest_file.secrets.redact(text)

    def policy_context(
        self, request: Request, person: Person, channel: Channel, flags: ThreadFlags
    ) -> PolicyContext:
        # The request's own word is newer than anything that the directory remembers.
        if isinstance(request, Question) and request.shared:
            channel = replace(channel, is_shared=True)
        origin = self.origins[request.origin if isinstance(request, TurnRequest) else ""]
        return PolicyContext(
            person,
            channel,
            flags.private,
            flags.unsure,
            unattended=origin.is_unattended,
            extra_actions=origin.extra_actions,
            only_source=flags.only_source,
        )

    def decide(self, context: PolicyContext, want: Permission) -> Verdict:
        return decide(self.manifest, context, want)

    async def context(self, request: Request, *, fresh: bool = False) -> PolicyContext:
        person, channel, marks = await asyncio.gather(
            self.directory.person(request.user, fresh=fresh),
            self.directory.channel(request.place.channel, fresh=fresh),
            self.store.transcript.marks(request.place),
        )
        return self.policy_context(request, person, channel, marks)

    async def with_audience(self, context: PolicyContext, *, fresh: bool = False) -> PolicyContext:
        return await with_audience(self.directory, context, fresh=fresh)

    async def is_admin(self, user: str) -> bool:
        person = await self.directory.person(user, fresh=True)
        return self.decide(PolicyContext(person, Channel("")), Administer()).allowed
