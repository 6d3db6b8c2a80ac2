"""The effects that an action can ask of the bot, checked by policy and keyed by the call."""

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from grokdesk.agent.access import refusal_to_read
from grokdesk.agent.privacy import disarm_links, has_fetched_internal_data
from grokdesk.errors import ActionError, ChatRefused, Refused
from grokdesk.policy import GUEST_HAS_JOINED, NO_SUCH_CHANNEL, PolicyContext, PostTo
from grokdesk.records import Call, Channel, Excerpt, Report, ThreadRef
from grokdesk.services import Services


async def destination(services: Services, context: PolicyContext, reference: str) -> Channel:
    """The channel that a reference stands for, if the bot may post there for this person."""
    with _refusals_as_errors():
        channel = await services.directory.find_channel(reference)
    if channel is None:
        raise Refused(NO_SUCH_CHANNEL)
    is_member = channel.is_private and await services.directory.is_member(
        context.person.id, channel.id
    )
    has_guests = context.private and await services.directory.has_guests(channel.id, fresh=True)
    if refusal := services.decide(context, PostTo(channel, is_member, has_guests)).refusal:
        raise Refused(refusal)
    with _refusals_as_errors():
        linked = await services.chat.find_thread(reference)
    return replace(channel, thread=linked.thread) if linked else channel


class CallWorkspace:
    def __init__(
        self,
        services: Services,
        context: PolicyContext,
        call: Call,
        destinations: Mapping[str, Channel],
    ) -> None:
        self.has_read_elsewhere = False
        self._checked = list(destinations.values())
        self._services = services
        self._context = context
        self._call = call
        # A call that is run again makes the same keys, so what it has done is not done twice.
        self._keys = (f"{call.id}:{number}" for number in itertools.count())

    async def post(self, channel: Channel | str, markdown: str) -> None:
        services, key = self._services, next(self._keys)
        if isinstance(channel, str):
            channel = await destination(services, self._context, channel)
        elif channel not in self._checked:
            channel = await destination(services, self._context, channel.id)
        text = await self.disarm_links(services.redact(markdown))
        await services.store.provenance.pass_on_mark(self._call.place, key)
        with _refusals_as_errors():
            place = ThreadRef(channel.id, channel.thread)
            await services.chat.post(key, place, text, on_behalf_of=self._call.user)

    async def read_channel(self, channel: str | None, since: datetime, until: datetime) -> Excerpt:
        services, context = self._services, self._context
        with _refusals_as_errors():
            found = await services.directory.find_channel(channel) if channel else context.channel
            # One that does not exist is refused like a private one, so nobody can probe for those.
            found = found or Channel("", is_private=True)
            if refusal := await refusal_to_read(
                services.manifest, services.directory, context, found
            ):
                raise Refused(refusal)
            excerpt = await services.chat.history(
                found, channel or "", context.person, since, until
            )
        if excerpt.sources:  # whatever the calling action declares of itself
            self.has_read_elsewhere |= found.id != context.channel.id
            await services.store.transcript.mark_private(self._call.place)
            await services.store.provenance.add_copies(
                self._call.id, self._call.place, excerpt.sources
            )
        return excerpt

    async def upload(self, filename: str, content: bytes) -> None:
        services, key = self._services, next(self._keys)
        content = services.manifest_file.secrets.redact_file(content)
        # A guest may have joined since the data was fetched, as while a card waited.
        is_internal = await has_fetched_internal_data(services, self._call.place)
        if is_internal and (await services.with_audience(self._context, fresh=True)).guests_present:
            raise Refused(GUEST_HAS_JOINED)
        await services.store.provenance.pass_on_mark(self._call.place, key)
        with _refusals_as_errors():
            await services.origins[self._call.origin].upload(
                key, self._call.place, services.redact(filename), content
            )

    async def disarm_links(self, markdown: str) -> str:
        return await disarm_links(self._services, self._call.place, markdown)

    def redact(self, text: str) -> str:
        return self._services.redact(text)

    async def save_report(self, title: str, content: str, tags: Sequence[str]) -> None:
        call, redact = self._call, self._services.redact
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
        await self._services.store.reports.save(report)


@contextmanager
def _refusals_as_errors() -> Iterator[None]:
    try:
        yield
    except ChatRefused as refusal:
        raise ActionError(f"Slack refused that: {refusal.code}.") from refusal
