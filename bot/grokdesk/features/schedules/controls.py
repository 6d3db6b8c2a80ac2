"""What a schedule's buttons do."""

import math

from grokdesk.agent.canceller import TurnCanceller
from grokdesk.db.database import Database
from grokdesk.errors import ActionError
from grokdesk.features.schedules.runner import ScheduleRunner, run_request
from grokdesk.features.schedules.store import Schedule, Schedules
from grokdesk.features.schedules.times import next_run
from grokdesk.ports import Queue
from grokdesk.records import Click
from grokdesk.text import digest
from grokdesk.unattended.controls import Controls
from grokdesk.unattended.slots import OpenRuns


class ScheduleControls(Controls[Schedule]):
    def __init__(
        self, db: Database, queue: Queue, runs: ScheduleRunner, canceller: TurnCanceller
    ) -> None:
        super().__init__(runs.owners, canceller)
        self._schedules, self._open_runs = Schedules(db), OpenRuns(db)
        self._queue = queue
        self._runs = runs
        self.buttons["schedule_run"] = self._run

    async def find(self, click: Click) -> Schedule | None:
        return await self._schedules.get(click.value)

    async def resume(self, click: Click, job: Schedule) -> bool:
        await self._runs.channel_for(job)
        now = self._queue.now()
        # A one-off whose time has passed is still owed.
        next_at = next_run(job, now) or (None if job.cron else math.floor(now))
        if timer := await self._schedules.resume(click, next_at):
            self._queue.wake(timer)
        return timer is not None

    async def delete(self, click: Click, job: Schedule) -> None:
        await self._schedules.delete(click)

    def turn_prefix(self, job: Schedule) -> str:
        return job.turn_prefix

    async def _run(self, click: Click, job: Schedule) -> None:
        channel = await self._runs.channel_for(job)
        if await self._open_runs.exist(job.turn_prefix, or_awaiting_card=True):
            raise ActionError("A run of it is under way, or waits for an approval.")
        run = run_request(job, channel, digest(click.key, 12))
        if await self._schedules.run_now(click, run):
            self._queue.wake(run)
