"""Run now, pause, resume and delete. Rights are looked up at the click."""

import hashlib
import math

from grokdesk.agent.access import Access
from grokdesk.agent.canceller import STOPPED, TurnCanceller
from grokdesk.agent.turn import Within
from grokdesk.db.database import Database
from grokdesk.errors import ActionError
from grokdesk.features.schedules.runs import Runs, run_request, schedule_of, title
from grokdesk.features.schedules.store import Schedule, Schedules
from grokdesk.features.schedules.times import next_run
from grokdesk.policy import Manage, PolicyContext
from grokdesk.ports import Directory, Queue
from grokdesk.records import Channel, Click, Notice, Request


class Controls:
    def __init__(
        self,
        db: Database,
        access: Access,
        directory: Directory,
        queue: Queue,
        runs: Runs,
        canceller: TurnCanceller,
    ) -> None:
        self._schedules = Schedules(db)
        self._access = access
        self._directory = directory
        self._queue = queue
        self._runs = runs
        self._canceller = canceller
        self.buttons = {
            "schedule_run": self._run,
            "schedule_pause": self._pause,
            "schedule_resume": self._resume,
            "schedule_delete": self._delete,
        }

    async def apply(self, click: Click) -> str:
        """Carry out a click or, if that cannot be done, say why."""
        if (schedule := await self._schedules.get(click.value)) is None:
            return "That schedule no longer exists."
        context = PolicyContext(await self._directory.person(click.user, fresh=True), Channel(""))
        if refusal := self._access.decide(context, Manage(schedule.owner)).refusal:
            return refusal
        try:
            await self.buttons[click.action](click, schedule)
        except ActionError as error:
            return str(error)
        return ""

    async def _run(self, click: Click, schedule: Schedule) -> None:
        channel = await self._runs.channel_for(schedule)
        if await self._schedules.is_running(schedule.id, or_awaiting_card=True):
            raise ActionError("A run of it is under way, or waits for an approval.")
        run = run_request(schedule, channel, hashlib.sha256(click.key.encode()).hexdigest()[:12])
        if await self._schedules.run_now(click, run):
            self._queue.wake(run)

    async def _pause(self, click: Click, schedule: Schedule) -> None:
        by = "its owner" if click.user == schedule.owner else "an admin"
        await self._schedules.pause(click.key, click.user, schedule.id, f"Stopped by {by}.")
        await self._tell_owner(click, schedule, "paused")

    async def _resume(self, click: Click, schedule: Schedule) -> None:
        await self._runs.channel_for(schedule)
        now = self._queue.now()
        # A one-off whose time has passed is still owed.
        next_at = next_run(schedule, now) or (None if schedule.cron else math.floor(now))
        if timer := await self._schedules.resume(click, next_at):
            self._queue.wake(timer)
            await self._tell_owner(click, schedule, "resumed")

    async def _delete(self, click: Click, schedule: Schedule) -> None:
        await self._schedules.delete(click)
        order = Request(f"halt:{click.key}", click.user, click.place)
        await self._canceller.cancel(
            order,
            STOPPED,
            lambda work: schedule_of(work.place) == schedule.id,
            Within(turn_prefix=f"run:{schedule.id}/"),
        )
        await self._tell_owner(click, schedule, "deleted")

    async def _tell_owner(self, click: Click, schedule: Schedule, done: str) -> None:
        if click.user != schedule.owner:
            admin = await self._directory.person(click.user)
            notice = Notice(f"{admin.name} {done} your schedule “{title(schedule)}”.")
            await self._runs.notify_owner(f"{click.key}:told", schedule, notice)
