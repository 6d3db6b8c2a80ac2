"""Knows since when no event from Slack can have been missed."""

import asyncio
import math
import time
import uuid

from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.features.knowledge.settings import knowledge_settings
from grokdesk.features.knowledge.slack.store import Listeners
from grokdesk.runtime.http import Status
from grokdesk.slack.pacing import CLOCK_SKEW_SECONDS

HEARTBEAT_SECONDS = 1.0


class Gaps:
    """A gap ends at a start, a new socket, a failed delivery, or a change in what is indexed.

    With replicas, a start or a new socket is no gap if another was listening meanwhile.
    """

    def __init__(self, db: Database, status: Status, manifest_file: ManifestFile) -> None:
        self._status = status
        self._manifest_file = manifest_file
        self._listeners = Listeners(db) if db.is_shared else None
        self._replica = uuid.uuid4().hex
        self._scope = self._current_scope()
        self._scope_changed_at = 0.0
        manifest_file.on_change.append(self._note_manifest)

    async def trusted_since(self) -> float:
        """What was confirmed since this time is still true. Infinite while nothing is heard."""
        if not await self._is_listening():
            return math.inf
        if max(self._status.connected_at, self._failed_at) > time.time():  # the clock was set back
            self._scope_changed_at = 0
            self._status.note_connected()
            self._status.note_failed_delivery()
        since = self._status.connected_at
        if self._listeners:
            since = await self._listeners.unbroken_since(since)
        return max(since, self._failed_at)

    async def keep_recording(self) -> None:
        """Tell the other replicas that this one listens."""
        while self._listeners:
            if await self._is_listening():
                since, now = self._status.connected_at, time.time()
                await self._listeners.record(self._replica, since, now, self._failed_at)
            await asyncio.sleep(HEARTBEAT_SECONDS)

    @property
    def _failed_at(self) -> float:
        return max(self._status.delivery_failed_at, self._scope_changed_at)

    async def _is_listening(self) -> bool:
        is_enabled, _ = self._scope
        return is_enabled and self._status.phase == "ok" and await self._status.socket_is_up()

    def _current_scope(self) -> tuple[bool, int | None]:
        settings = knowledge_settings(self._manifest_file.current).slack
        return settings.enabled, settings.max_age_days

    def _note_manifest(self, *_: object) -> None:
        if (scope := self._current_scope()) != self._scope:
            self._scope = scope
            if self._status.phase != "starting":  # when a replica adopts the shared manifest
                self._scope_changed_at = time.time()


def is_before(read_at: float, gap: float) -> bool:
    """A time in the future was written by a wrong clock, and proves nothing."""
    return not gap <= read_at <= time.time() + CLOCK_SKEW_SECONDS
