"""Takes in Slack's events, and runs the sweep behind them."""

import asyncio
import math
import time
import uuid
from contextlib import suppress
from typing import Any

from grokdesk.errors import ChatRefused
from grokdesk.features.knowledge.slack.channels import Channels
from grokdesk.features.knowledge.slack.confirm import Confirmer
from grokdesk.features.knowledge.slack.gaps import HEARTBEAT_SECONDS, Gaps
from grokdesk.features.knowledge.slack.messages import is_indexed
from grokdesk.features.knowledge.slack.store import FeedStore
from grokdesk.features.knowledge.slack.sweep import Sweeper
from grokdesk.features.knowledge.slack.sync import list_people
from grokdesk.features.knowledge.slack.writer import Writer
from grokdesk.records import Json, Notice, Request, ThreadRef
from grokdesk.runtime.queue import Handler
from grokdesk.runtime.tasks import BackgroundTask
from grokdesk.services import Services
from grokdesk.slack.channel_events import (
    BotJoined,
    BotLeft,
    ChannelEvent,
    MessageChanged,
    MessageDeleted,
    MessageEvent,
)
from grokdesk.slack.pacing import low_priority

WILL_INDEX = (
    "I will index this channel, earlier messages too, so that I can search it when someone asks "
    "me a question."
)
REVIEW_SECONDS = 900  # not every change to a channel has an event
RETRY_SECONDS = 1
TAKE_OVER_SECONDS = 30  # between looks for a sweep that another replica left unfinished
MAX_UNNAMED = 1000  # beyond these, a name waits for the next sweep


class ReviewChannel(Request, kind="knowledge_channel"):
    """Follow, update or drop a channel, as Slack now describes it."""

    is_long_running = True  # it waits behind people's questions


class AnswerInvitation(ReviewChannel, kind="knowledge_invitation"):
    """Start indexing a channel that invited the bot, and post a notice there."""


class SlackFeed:
    def __init__(self, services: Services) -> None:
        db, file, chat = services.db, services.manifest_file, services.chat
        self._chat, self._queue, self._directory = chat, services.queue, services.directory
        self._is_shared = db.is_shared
        self._store = FeedStore(db)
        self._writer = writer = Writer(chat.api, chat.me, db, file)
        self._channels = Channels(chat.api, chat.me, db, file)
        holder = uuid.uuid4().hex if db.is_shared else ""  # so a restart need not wait for itself
        self._sweeper = Sweeper(chat.api, db, self._channels, writer, holder)
        self.gaps = Gaps(db, services.status, file)
        self.confirmer = Confirmer(chat.api, writer, self.gaps)
        self._settings_due = asyncio.Event()
        self._review_due = asyncio.Event()
        self._sweep_due = asyncio.Event()
        self._unnamed = asyncio.Queue[tuple[str, Json, float]](MAX_UNNAMED)
        self._strangers: set[str] = set()  # channels that were heard from, but are not tracked
        self._is_enabled = writer.settings.enabled
        file.on_change.append(self._note_manifest)
        services.status.on_gap.append(self._review_due.set)

    @property
    def tasks(self) -> list[BackgroundTask]:
        return [
            self._apply_settings,
            self._review,
            self._sweep,
            self._add_names,
            self.gaps.keep_recording,
        ]

    @property
    def handlers(self) -> dict[type[Request], Handler[Any]]:
        return dict.fromkeys((ReviewChannel, AnswerInvitation), self._review_channel)

    async def on_channel_event(self, event: ChannelEvent) -> None:
        """Runs before Slack is acknowledged, and so makes no call to Slack."""
        if not self._is_enabled:
            return
        if isinstance(event, MessageEvent):
            if not event.is_direct:
                await self._on_message(event)
            return
        if isinstance(event, BotLeft):
            await self._store.start_dropping(event.channel)
        if isinstance(event, BotJoined) or await self._store.channel(event.channel):
            kind = AnswerInvitation if isinstance(event, BotJoined) else ReviewChannel
            key = f"{kind.kind}:{event.channel}:{event.at}"
            await self._queue.submit(kind(key, "", ThreadRef(event.channel)))

    def _note_manifest(self, *_: object) -> None:
        self._is_enabled = self._writer.settings.enabled
        self._settings_due.set()

    async def _review_channel(self, request: ReviewChannel) -> None:
        channel = request.place.channel
        await self._channels.apply_settings()
        with low_priority(), suppress(ChatRefused):
            await self._channels.refresh(channel)
            self._sweep_due.set()
            is_invitation = isinstance(request, AnswerInvitation)
            if is_invitation and await self._store.claim_invitation(channel, request.key):
                await self._chat.announce(request.key, request.place, Notice(WILL_INDEX))

    async def _on_message(self, event: MessageEvent) -> None:
        channel, raw, own = event.channel, event.message, self._writer.own
        if isinstance(event, MessageDeleted):
            if raw.get("user") not in own:
                await self._writer.remove(channel, [raw["ts"]])
            return
        was_indexed = isinstance(event, MessageChanged) and is_indexed(event.previous, own)
        if raw.get("user") in own or not (was_indexed or is_indexed(raw, own)):
            return
        tracked = await self._store.channel(channel)
        if not tracked and channel not in self._strangers:
            self._strangers.add(channel)  # its invitation was missed; the sweep will read this
            self._review_due.set()
        if not tracked or tracked.state != "followed":
            return
        # A retry says how things were when it was first sent, which may be before a gap.
        seen_at = min(event.at, time.time())
        if not (await self._writer.put_now(channel, raw, seen_at) or self._unnamed.full()):
            self._unnamed.put_nowait((channel, raw, seen_at))

    async def _add_names(self) -> None:
        with low_priority():
            while True:
                channel, raw, seen_at = await self._unnamed.get()
                await self._writer.put(channel, [raw], seen_at)

    async def _apply_settings(self) -> None:
        """Apply each change to the manifest at once, while `_review` may be waiting for Slack."""
        applied = None
        while True:
            self._settings_due.clear()
            if (settings := self._writer.settings) != applied:
                await self._channels.apply_settings()
                applied = settings
                self._review_due.set()
            await self._settings_due.wait()

    async def _review(self) -> None:
        while True:
            self._review_due.clear()
            is_listening = await self.gaps.trusted_since() < math.inf
            if is_listening:
                await self._store.save_identity(self._chat.me)
                await self._channels.apply_settings()
                with low_priority(), suppress(ChatRefused):
                    await self._channels.reconcile()
                self._strangers -= {each.id for each in await self._store.channels()}
                self._sweep_due.set()
            is_deaf = self._is_enabled and not is_listening
            await _wait(self._review_due, RETRY_SECONDS if is_deaf else REVIEW_SECONDS)

    async def _sweep(self) -> None:
        try:
            await self._sweep_due.wait()
            while True:
                self._sweep_due.clear()
                if self._is_enabled:
                    await self._sweep_until_done()
                await _wait(self._sweep_due, TAKE_OVER_SECONDS if self._is_shared else None)
        finally:
            self._sweep_due.set()  # for when this task is restarted

    async def _sweep_until_done(self) -> None:
        await list_people(self._directory)
        if self._is_shared:  # another replica's next heartbeat may show that there was no gap
            await asyncio.sleep(1.5 * HEARTBEAT_SECONDS)
        sweeper = self._sweeper
        with low_priority():
            async with sweeper.leased():
                while (gap := await self.gaps.trusted_since()) < math.inf:
                    gap = min(gap, time.time())  # another replica's clock may be ahead
                    if not (await sweeper.read_history(gap) or await sweeper.reread_threads(gap)):
                        return


async def _wait(event: asyncio.Event, seconds: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):  # `wait_for` can swallow a cancellation
            await event.wait()
