"""What an action can ask the bot to do or remember. Policy checks each effect."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from grokdesk.agent.access import Access, refusals_as_action_errors
from grokdesk.agent.privacy import disarm_links, has_fetched_internal_data
from grokdesk.agent.store.claims import Claims
from grokdesk.agent.store.threads import Provenance
from grokdesk.agent.store.transcript import Transcript
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import ActionError, NoCanvas, Refused
from grokdesk.policy import GUEST_HAS_JOINED, PolicyContext
from grokdesk.ports import Chat, Directory, Origin
from grokdesk.records import Call, Channel, Citation, Excerpt, Figure, Report, ThreadRef

ReportHook = Callable[[Report], Awaitable[None]]


@dataclass
class CallWorkspace:
    """The `Workspace` of one call."""

    db: Database
    manifest_file: ManifestFile
    access: Access
    directory: Directory
    chat: Chat
    origins: Mapping[str, Origin]
    report_hooks: Sequence[ReportHook]
    call: Call
    context: PolicyContext
    destinations: Mapping[str, Channel]  # already checked by policy
    has_internal_data: bool = False  # its result must be kept from guests
    is_private_action: bool = False
    citations: list[Citation] = field(default_factory=list)

    def __post_init__(self) -> None:
        # A call that is run again makes the same keys, so what it has done is not done twice.
        self._keys = (f"{self.call.id}:{number}" for number in itertools.count())

    async def post(self, channel: Channel | str, markdown: str) -> None:
        key = next(self._keys)
        if isinstance(channel, str):
            channel = await self.access.destination(self.context, channel)
        elif channel not in self.destinations.values():
            channel = await self.access.destination(self.context, channel.id)
        text = await self.disarm_links(self.redact(markdown))
        await Provenance(self.db).pass_on_mark(self.call.place, key)
        with refusals_as_action_errors():
            where = await self.directory.dm(channel.id) if channel.is_person else channel.id
            place = ThreadRef(where, channel.thread)
            await self.chat.post(key, place, text, on_behalf_of=self.call.user)

    async def read_channel(self, channel: str | None, since: datetime, until: datetime) -> Excerpt:
        context = self.context
        with refusals_as_action_errors():
            found = await self.directory.find_channel(channel) if channel else context.channel
            # One that does not exist is refused like a private one, so nobody can probe for those.
            found = found or Channel("", is_private=True)
            if refusal := await self.access.refusal_to_read(context, found):
                raise Refused(refusal)
            excerpt = await self.chat.history(found, channel or "", context.person, since, until)
        if excerpt.sources:  # whatever the calling action declares of itself
            self.has_internal_data |= found.id != context.channel.id
            await Transcript(self.db).mark_private(self.call.place)
            await self.record_copies(excerpt.sources)
        return excerpt

    async def record_copies(self, sources: Iterable[str]) -> None:
        """Have the call's result erased when any of these is."""
        await Provenance(self.db).add_copies(self.call.id, self.call.place, sources)

    async def mark_internal(self) -> None:
        """Mark the call's result and its thread, for an action that is not always private."""
        self.has_internal_data = True
        await Transcript(self.db).mark_private(self.call.place)

    async def upload(self, filename: str, content: bytes, alt_text: str = "") -> None:
        await self._upload(next(self._keys), filename, content, alt_text)

    async def show_chart(self, figure: Figure, draw: Callable[[], Awaitable[bytes]]) -> None:
        key = next(self._keys)  # one for both forms, so that a rerun finds either
        await self._check_audience(key)
        with refusals_as_action_errors():
            if await self.origins[self.call.origin].post_chart(key, self.call.place, figure):
                return
        await self._upload(key, "chart.png", await draw(), figure.alt_text)

    async def share_canvas(self, title: str, markdown: str) -> str:
        key = next(self._keys)
        text = await self.disarm_links(self.redact(markdown))
        await self._check_audience(key)
        try:
            with refusals_as_action_errors():
                await self.origins[self.call.origin].share_canvas(
                    key, self.call.place, self.redact(title), text
                )
        except NoCanvas as reason:
            return str(reason)
        return ""

    async def _upload(self, key: str, filename: str, content: bytes, alt_text: str) -> None:
        content = await asyncio.to_thread(self.manifest_file.secrets.redact_file, content)
        await self._check_audience(key)
        with refusals_as_action_errors():
            await self.origins[self.call.origin].upload(
                key, self.call.place, self.redact(filename), content, self.redact(alt_text)
            )

    async def _check_audience(self, key: str) -> None:
        """Keep internal data from a guest, and mark what is about to be sent under this key."""
        if self.is_private_action:  # its result would mark the thread only after its file is there
            await self.mark_internal()
        # A guest may have joined since the data was fetched, as while a card waited.
        is_internal = self.is_private_action or await has_fetched_internal_data(
            self.db, self.call.place
        )
        if (
            is_internal
            and (await self.access.with_audience(self.context, fresh=True)).guests_present
        ):
            raise Refused(GUEST_HAS_JOINED)
        await Provenance(self.db).pass_on_mark(self.call.place, key)

    async def disarm_links(self, markdown: str) -> str:
        return await disarm_links(self.db, self.call.place, markdown)

    @property
    def redact(self) -> Callable[[str], str]:
        return self.manifest_file.secrets.redact

    async def save_report(self, title: str, content: str, tags: Sequence[str]) -> None:
        if not self.report_hooks:
            raise ActionError("This bot does not keep reports.")
        call, redact = self.call, self.redact
        report = Report(
            key=next(self._keys),
            place=call.place,
            turn=call.turn,
            user=call.user,
            title=redact(title),
            content=redact(content),
            tags=tuple(map(redact, tags)),
            created_at=time.time(),
        )
        for save in self.report_hooks:
            await save(report)


@dataclass(frozen=True)
class CallMemory:
    """What an action remembers between calls. Each action has its own keys."""

    claims: Claims
    call: Call

    async def claim(self, key: str, seconds: float) -> bool:
        return await self.claims.take(f"{self.call.name}:{key}", self.call.id, seconds)

    async def release(self, key: str) -> None:
        await self.claims.release(f"{self.call.name}:{key}", self.call.id)
