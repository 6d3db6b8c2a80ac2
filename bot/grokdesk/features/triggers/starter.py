"""Starts a trigger's runs: one for each event, a few in a storm, and after people's questions."""

import asyncio
from collections.abc import Awaitable
from dataclasses import replace

from grokdesk.features.triggers.admission import Admission, RunDue
from grokdesk.features.triggers.records import Trigger, TriggerEvent, run_key, run_request
from grokdesk.features.triggers.run_log import RunLog
from grokdesk.features.triggers.store import Triggers
from grokdesk.ports import Queue
from grokdesk.records import Notice, Request
from grokdesk.slack.cache import RefreshingCache
from grokdesk.unattended.owners import Owners
from grokdesk.unattended.slots import RunSlots

NO_CHANNEL = "I cannot find the channel that it posts in. If that is private, invite me to it."


class RunStarter:
    def __init__(self, owners: Owners, triggers: Triggers, queue: Queue) -> None:
        self._access = owners.access
        self._owners = owners
        self._triggers = triggers
        self._queue = queue
        self._admission, self._log = Admission(triggers.db), RunLog(triggers.db)
        self._slots = RunSlots(triggers.db, owners.access.manifest_file)
        self._channels = RefreshingCache(self._access.directory.find_channel)

    async def submit(self, trigger: Trigger, event: TriggerEvent) -> None:
        """Journal the event's run, or count it as skipped. A copy of it changes nothing.

        It makes no call to Slack. A place with no channel means the trigger's own.
        """
        if not trigger.paused:
            await self._journal_and_wake(self._admission.admit(trigger, event, self._queue.now()))

    async def start_due(self, due: RunDue) -> None:
        """Wait for room, and start the run unless its trigger is paused or deleted meanwhile."""
        while due.event:
            async with self._slots.acquire():
                if (trigger := await self._triggers.get(due.trigger)) is None or trigger.paused:
                    break
                limits = self._access.manifest_file.current.limits
                if await self._admission.has_free_slot(limits):
                    await self._start(due, trigger, due.event)
                    break

    async def stopped_by_limit(self, trigger: Trigger, run: Request, why: Notice) -> bool:
        """If a day's or a month's limit ended a run, count it as skipped and return True."""
        if not why.limit or why.limit.startswith("turn:"):
            return False
        is_own = why.limit == f"trigger:{trigger.id}"
        now = self._queue.now()
        await self._journal_and_wake(self._admission.stop_at_limit(trigger, run.turn, is_own, now))
        return True

    async def channel_id(self, trigger: Trigger) -> str:
        """The id of a trigger's channel, or "". Each run checks anew that it may post there."""
        if channel := await self._channels.get(trigger.channel):
            return channel.id
        self._channels.drop(trigger.channel)  # the bot may be invited at any moment
        return ""

    async def _start(self, due: RunDue, trigger: Trigger, event: TriggerEvent) -> None:
        if channel := event.place.channel or await self.channel_id(trigger):
            placed = replace(event, place=replace(event.place, channel=channel))
            await self._journal_and_wake(self._admission.begin(due, run_request(trigger, placed)))
        else:
            turn = run_key(trigger.id, event.key)
            await self._log.end(turn, "failed")
            await self._owners.pause(turn, trigger, NO_CHANNEL)

    async def _journal_and_wake(self, journaling: Awaitable[list[Request]]) -> None:
        async def submit() -> None:
            for request in await journaling:
                self._queue.wake(request)

        await asyncio.shield(submit())  # a request that is not woken would wait for a restart
