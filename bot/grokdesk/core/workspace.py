"""The effects that an action can ask of the bot, checked by policy and keyed by the call."""

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from grokdesk.core.access import refusal_to_read
from grokdesk.core.desk import Desk
from grokdesk.core.policy import GUEST_HAS_JOINED, NO_SUCH_CHANNEL, PostTo, Scene
from grokdesk.core.privacy import disarm_links, has_fetched_internal_data
from grokdesk.errors import ActionError, ChatRefused, Refused
from grokdesk.records import Call, Channel, Excerpt, Place, Report


async def destination(desk: Desk, scene: Scene, reference: str) -> Channel:
    """The channel that a reference stands for, if the bot may post there for this person."""
    with _refusals_as_errors():
        channel = await desk.directory.find_channel(reference)
    if channel is None:
        raise Refused(NO_SUCH_CHANNEL)
    is_member = channel.is_private and await desk.directory.is_member(scene.person.id, channel.id)
    has_guests = scene.private and await desk.directory.has_guests(channel.id, fresh=True)
    if refusal := desk.decide(scene, PostTo(channel, is_member, has_guests)).refusal:
        raise Refused(refusal)
    with _refusals_as_errors():
        linked = await desk.chat.find_thread(reference)
    return replace(channel, thread=linked.thread) if linked else channel


class CallWorkspace:
    def __init__(
        self, desk: Desk, scene: Scene, call: Call, destinations: Mapping[str, Channel]
    ) -> None:
        self.has_read_elsewhere = False
        self._checked = list(destinations.values())
        self._desk = desk
        self._scene = scene
        self._call = call
        # A call that is run again makes the same keys, so what it has done is not done twice.
        self._keys = (f"{call.id}:{number}" for number in itertools.count())

    async def post(self, channel: Channel | str, markdown: str) -> None:
        desk, key = self._desk, next(self._keys)
        if isinstance(channel, str):
            channel = await destination(desk, self._scene, channel)
        elif channel not in self._checked:
            channel = await destination(desk, self._scene, channel.id)
        text = await self.disarm_links(desk.redact(markdown))
        await desk.store.provenance.pass_on_mark(self._call.place, key)
        with _refusals_as_errors():
            place = Place(channel.id, channel.thread)
            await desk.chat.post(key, place, text, on_behalf_of=self._call.user)

    async def read_channel(self, channel: str | None, since: datetime, until: datetime) -> Excerpt:
        desk, scene = self._desk, self._scene
        with _refusals_as_errors():
            found = await desk.directory.find_channel(channel) if channel else scene.channel
            # One that does not exist is refused like a private one, so nobody can probe for those.
            found = found or Channel("", is_private=True)
            if refusal := await refusal_to_read(desk.manifest, desk.directory, scene, found):
                raise Refused(refusal)
            excerpt = await desk.chat.history(found, channel or "", scene.person, since, until)
        if excerpt.sources:  # whatever the calling action declares of itself
            self.has_read_elsewhere |= found.id != scene.channel.id
            await desk.store.transcript.mark_private(self._call.place)
            await desk.store.provenance.add_copies(self._call.id, self._call.place, excerpt.sources)
        return excerpt

    async def upload(self, filename: str, content: bytes) -> None:
        desk, key = self._desk, next(self._keys)
        content = desk.manifest_file.secrets.redact_file(content)
        # A guest may have joined since the data was fetched, as while a card waited.
        is_internal = await has_fetched_internal_data(desk, self._call.place)
        if is_internal and (await desk.with_audience(self._scene, fresh=True)).guests_present:
            raise Refused(GUEST_HAS_JOINED)
        await desk.store.provenance.pass_on_mark(self._call.place, key)
        with _refusals_as_errors():
            await desk.chat.upload(key, self._call.place, desk.redact(filename), content)

    async def disarm_links(self, markdown: str) -> str:
        return await disarm_links(self._desk, self._call.place, markdown)

    def redact(self, text: str) -> str:
        return self._desk.redact(text)

    async def save_report(self, title: str, content: str, tags: Sequence[str]) -> None:
        call, redact = self._call, self._desk.redact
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
        await self._desk.store.reports.save(report)


@contextmanager
def _refusals_as_errors() -> Iterator[None]:
    try:
        yield
    except ChatRefused as refusal:
        raise ActionError(f"Slack refused that: {refusal.code}.") from refusal
