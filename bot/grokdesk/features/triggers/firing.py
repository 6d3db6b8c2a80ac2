"""Turns occasions into runs: each once, a few in a storm, and behind people's questions."""

import asyncio
from collections.abc import Awaitable
from dataclasses import replace

from grokdesk.features.triggers.firing_store import Occasions, RunDue
from grokdesk.features.triggers.records import Occasion, Trigger, run_key, run_request
from grokdesk.features.triggers.run_log import RunLog
from grokdesk.features.triggers.store import Triggers
from grokdesk.ports import Queue
from grokdesk.records import Notice, Request
from grokdesk.slack.cache import RefreshingCache
from grokdesk.unattended.owners import Owners
from grokdesk.unattended.room import Room

NO_CHANNEL = "I cannot find the channel that it posts in. If that is private, invite me to it."


class Firing:
    def __init__(self, owners: Owners, triggers: Triggers, queue: Queue) -> None:
        self._access = owners.access
        self._owners = owners
        self._triggers = triggers
        self._queue = queue
        self._occasions, self._log = Occasions(triggers.db), RunLog(triggers.db)
        self._room = Room(triggers.db, owners.access.manifest_file)
        self._channels = RefreshingCache(self._access.directory.find_channel)

    async def fire(self, trigger: Trigger, occasion: Occasion) -> None:
        """Journal the occasion's run, or count it as skipped. A copy of it changes nothing.

        It makes no call to Slack. A place with no channel means the trigger's own.
        """
        if not trigger.paused:
            await self._submit(self._occasions.admit(trigger, occasion, self._queue.now()))

    async def start_due(self, due: RunDue) -> None:
        """Wait for room, and start the run unless its trigger is paused or deleted meanwhile."""
        while due.occasion:
            async with self._room.for_one_run():
                if (trigger := await self._triggers.get(due.trigger)) is None or trigger.paused:
                    break
                limits = self._access.manifest_file.current.limits
                if await self._occasions.is_room_behind_people(limits):
                    await self._start(due, trigger, due.occasion)
                    break

    async def stopped_by_limit(self, trigger: Trigger, run: Request, why: Notice) -> bool:
        """If a day's or a month's limit ended a run, count it as skipped and return True."""
        if not why.limit or why.limit.startswith("turn:"):
            return False
        is_own = why.limit == f"trigger:{trigger.id}"
        now = self._queue.now()
        await self._submit(self._occasions.stop_at_limit(trigger, run.turn, is_own, now))
        return True

    async def channel_of(self, trigger: Trigger) -> str:
        """The id of a trigger's channel, or "". Each run checks anew that it may post there."""
        if channel := await self._channels.get(trigger.channel):
            return channel.id
        self._channels.drop(trigger.channel)  # the bot may be invited at any moment
        return ""

    async def _start(self, due: RunDue, trigger: Trigger, occasion: Occasion) -> None:
        if channel := occasion.place.channel or await self.channel_of(trigger):
            placed = replace(occasion, place=replace(occasion.place, channel=channel))
            await self._submit(self._occasions.begin(due, run_request(trigger, placed)))
        else:
            turn = run_key(trigger.id, occasion.key)
            await self._log.end(turn, "failed")
            await self._owners.pause(turn, trigger, NO_CHANNEL)

    async def _submit(self, journaling: Awaitable[list[Request]]) -> None:
        async def submit() -> None:
            for request in await journaling:
                self._queue.wake(request)

        await asyncio.shield(submit())  # a request that is not woken would wait for a restart
