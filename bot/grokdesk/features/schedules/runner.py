"""A schedule's runs: when one begins, where it may post, and what follows a failure."""

from grokdesk.agent.access import Access
from grokdesk.agent.playbooks import Playbooks
from grokdesk.agent.store.calls import Calls
from grokdesk.db.database import Database
from grokdesk.errors import OUR_FAULT, ActionError, Refused
from grokdesk.features.schedules.store import Schedule, ScheduleDue, Schedules
from grokdesk.features.schedules.times import is_overtaken, next_run
from grokdesk.policy import PolicyContext
from grokdesk.ports import Queue
from grokdesk.records import HIDDEN, Item, Notice, Outcome, Question, Request, ThreadRef, utc
from grokdesk.runtime.queue import OUTAGES, TOLERANCE_SECONDS
from grokdesk.slack.chat import SlackChat
from grokdesk.unattended.owners import KEEPS_FAILING, MAX_FAILURES, Owners
from grokdesk.unattended.slots import OpenRuns, RunSlots

MAX_LATE_SECONDS = 24 * 3600
REWIND_STEP = 100

MISSED = "I was down when your schedule “{}” was due. It runs next {}."
ONLY_RUN_FAILED = "Its only run failed."
UNDECIDED = "Nobody decided its card in time."


def schedule_of(place: ThreadRef) -> str:
    """The id of the schedule whose run has this conversation, if it is a run's."""
    return place.thread.removeprefix(HIDDEN).partition("/")[0] if place.is_hidden else ""


def run_request(schedule: Schedule, channel: str, run_name: str) -> Request:
    """A question in a conversation of its own, to which the channel's policy and budget apply."""
    name = f"{schedule.id}/{run_name}"
    key, place = f"run:{name}", ThreadRef(channel, f"{HIDDEN}{name}")
    return Question(
        key, schedule.owner, place, key, origin="watch" if schedule.watch else "schedule"
    )


class ScheduleRunner:
    def __init__(
        self, db: Database, access: Access, chat: SlackChat, queue: Queue, playbooks: Playbooks
    ) -> None:
        self._playbooks = playbooks
        self._schedules, self._calls, self._open_runs = Schedules(db), Calls(db), OpenRuns(db)
        self._queue = queue
        self._slots = RunSlots(db, access.manifest_file)
        self.owners = Owners("schedule", access, chat, self._schedules.pause)

    async def rewind(self) -> None:
        """Recompute each next run that was worked out while the clock was ahead."""
        now, last = self._queue.now(), ""
        while step := await self._schedules.after(last, REWIND_STEP):
            for schedule in step:
                due = next_run(schedule, now + TOLERANCE_SECONDS)
                if schedule.cron and due and due < (schedule.next_at or 0):
                    next_at = next_run(schedule, now) or due
                    if timer := await self._schedules.rewind(schedule, now, next_at):
                        self._queue.wake(timer)
            last = step[-1].id

    async def start_due(self, timer: ScheduleDue) -> None:
        """Begin due runs one after another, leaving room for people's questions."""
        noticed_at = max(timer.due_at, self._queue.now())
        async with self._slots.acquire():
            await self._start(timer, noticed_at)

    async def _start(self, timer: ScheduleDue, noticed_at: float) -> None:
        schedule = await self._schedules.get(timer.schedule)
        if schedule is None or schedule.next_at != timer.due_at:
            return
        try:
            await self._begin(timer, schedule, noticed_at)
        except OUTAGES:
            raise
        except Exception:
            # With its timer spent it would never run again, and still look active.
            await self.owners.pause(timer.key, schedule, OUR_FAULT)
            raise

    async def _begin(self, timer: ScheduleDue, schedule: Schedule, noticed_at: float) -> None:
        # Counted from now, so that all the runs missed during downtime become this one.
        now = max(timer.due_at, self._queue.now())
        following = next_run(schedule, now)
        if following and await self._open_runs.exist(schedule.turn_prefix):
            # The late run serves for this one too.
            return await self._advance(timer, None, following)
        try:
            if schedule.unanswered >= MAX_FAILURES:  # as when nobody decides their cards
                raise Refused(KEEPS_FAILING)
            channel = await self.channel_for(schedule)
        except ActionError as refusal:
            return await self.owners.pause(timer.key, schedule, str(refusal))
        run: Request | None = run_request(schedule, channel, schedule.next_run_name)
        # Downtime can cost a run, but waiting behind other schedules cannot.
        if following and is_overtaken(schedule, noticed_at):
            run, text = None, MISSED.format(schedule.title, utc(following))
            await self.owners.tell(
                f"{timer.key}:missed", schedule, Notice(text, times=(following,))
            )
        return await self._advance(timer, run, following)

    async def _advance(
        self, timer: ScheduleDue, run: Request | None, following: float | None
    ) -> None:
        for request in await self._schedules.begin(timer, run, following):
            self._queue.wake(request)

    async def card_expired(self, call_id: str) -> None:
        """A one-off has no next run to notice that its card was left undecided."""
        call = await self._calls.get(call_id)
        if call is None or call.outcome is not Outcome.EXPIRED:
            return
        schedule = await self._schedules.get(schedule_of(call.place))
        # If another of its cards was decided, the run goes on without this one.
        calls = await self._calls.of_turn(call.turn)
        if schedule and not schedule.cron and not any(other.decided_by for other in calls):
            await self.fail(call.turn_request, schedule, Notice(UNDECIDED))

    async def channel_for(self, schedule: Schedule, run: ThreadRef | None = None) -> str:
        """Where it posts. Raises an ActionError if, as things now stand, it or this run may not."""
        channel = await self.owners.destination(schedule, schedule.channel, run)
        if schedule.playbook and run is None:
            await self.open_playbook(schedule.playbook, schedule.owner, channel)
        return channel

    async def open_playbook(self, name: str, owner: str, channel: str) -> Item:
        """Raises Refused if it is gone or closed. No channel means the owner's direct messages."""
        directory = self.owners.chat.directory
        where = await directory.channel(channel or await directory.dm(owner))
        return await self._playbooks.open(name, PolicyContext(await directory.person(owner), where))

    async def fail(self, run: Request, schedule: Schedule, why: Notice) -> None:
        await self.owners.fail(run.turn, schedule, why, schedule.unanswered)
        if schedule.next_at is None and not schedule.paused and schedule.unanswered < MAX_FAILURES:
            await self.owners.pause(run.turn, schedule, ONLY_RUN_FAILED)
