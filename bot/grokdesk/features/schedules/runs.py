"""A schedule's runs: when one begins, where it may post, and what follows a failure."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from grokdesk.agent.access import Access
from grokdesk.agent.privacy import has_fetched_internal_data
from grokdesk.agent.store.calls import Calls
from grokdesk.db.database import Database
from grokdesk.errors import OUR_FAULT, ActionError, ChatRefused, Refused
from grokdesk.features.schedules.store import Schedule, ScheduleDue, Schedules
from grokdesk.features.schedules.times import is_overtaken, next_run
from grokdesk.policy import Delegate, PolicyContext, PostTo
from grokdesk.ports import Queue
from grokdesk.records import HIDDEN, Channel, Notice, Outcome, Question, Request, ThreadRef, utc
from grokdesk.runtime.queue import OUTAGES, TOLERANCE_SECONDS
from grokdesk.slack.chat import SlackChat

MAX_FAILURES = 3
TITLE_CHARACTERS = 80
MAX_LATE_SECONDS = 24 * 3600
START_GAP_SECONDS = 0.05
REWIND_STEP = 100

KEEPS_FAILING = f"Its last {MAX_FAILURES} runs ended with no answer."
MISSED = "I was down when your schedule “{}” was due. It runs next {}."
ONLY_RUN_FAILED = "Its only run failed."
UNDECIDED = "Nobody decided its card in time."


def schedule_of(place: ThreadRef) -> str:
    """The id of the schedule whose run has this conversation, if it is a run's."""
    return place.thread.removeprefix(HIDDEN).partition("/")[0] if place.is_hidden else ""


def run_request(schedule: Schedule, channel: str, occasion: str) -> Request:
    """A question in a conversation of its own, to which the channel's policy and budget apply."""
    name = f"{schedule.id}/{occasion}"
    key, place = f"run:{name}", ThreadRef(channel, f"{HIDDEN}{name}")
    return Question(
        key, schedule.owner, place, key, origin="watch" if schedule.watch else "schedule"
    )


def title(schedule: Schedule) -> str:
    task = " ".join(schedule.task.split())
    return task if len(task) <= TITLE_CHARACTERS else f"{task[: TITLE_CHARACTERS - 1]}…"


class Runs:
    def __init__(self, db: Database, access: Access, chat: SlackChat, queue: Queue) -> None:
        self._db = db
        self._schedules, self._calls = Schedules(db), Calls(db)
        self._access = access
        self._chat = chat
        self._directory = chat.directory
        self._queue = queue
        self._starting = asyncio.Lock()
        self._next_start = 0.0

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
        async with self._starting:
            await self._wait_for_room()
            await self._start(timer, noticed_at)

    async def _wait_for_room(self) -> None:
        while True:
            await asyncio.sleep(self._next_start - time.monotonic())
            self._next_start = time.monotonic() + START_GAP_SECONDS
            limits = self._access.manifest_file.current.limits
            half = min(limits.max_concurrent_turns, limits.max_backlog) / 2
            if await self._schedules.runs_at_work() < half:
                return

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
            await self.pause(timer.key, schedule, OUR_FAULT)
            raise

    async def _begin(self, timer: ScheduleDue, schedule: Schedule, noticed_at: float) -> None:
        # Counted from now, so that all the runs missed during downtime become this one.
        now = max(timer.due_at, self._queue.now())
        following = next_run(schedule, now)
        if following and await self._schedules.is_running(schedule.id):
            # The late run serves for this one too.
            return await self._advance(timer, None, following)
        try:
            if schedule.unanswered >= MAX_FAILURES:  # as when nobody decides their cards
                raise Refused(KEEPS_FAILING)
            channel = await self.channel_for(schedule)
        except ActionError as refusal:
            return await self.pause(timer.key, schedule, str(refusal))
        run: Request | None = run_request(schedule, channel, schedule.occasion)
        # Downtime can cost a run, but waiting behind other schedules cannot.
        if following and is_overtaken(schedule, noticed_at):
            run, text = None, MISSED.format(title(schedule), utc(following))
            await self.notify_owner(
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
            await self.fail(
                Request(call.request, call.user, call.place, call.turn), schedule, Notice(UNDECIDED)
            )

    async def channel_for(self, schedule: Schedule, run: ThreadRef | None = None) -> str:
        """Where it posts. Raises an ActionError if, as things now stand, it or this run may not."""
        fetched = run is not None and await has_fetched_internal_data(self._db, run)
        private = schedule.private or fetched
        # A crowd of runs must not use up the look-ups that people's requests need.
        fresh = private or await self._has_spare_lookups()
        owner = await self._directory.person(schedule.owner, fresh=fresh)
        context = PolicyContext(owner, Channel(""), private=private)
        if refusal := self._access.decide(context, Delegate("create_schedule")).refusal:
            raise Refused(refusal)
        if schedule.channel:
            if not fresh and await self._is_known_to_be_open(context, schedule.channel):
                return schedule.channel
            return (await self._access.destination(context, f"<#{schedule.channel}>")).id
        try:
            return await self._directory.dm(schedule.owner)
        except ChatRefused as error:
            raise Refused(f"Slack refused a direct message: {error.reason}.") from error

    async def _has_spare_lookups(self) -> bool:
        has_spare = self._chat.api.pacer.has_spare_quota
        return await has_spare("conversations.info") and await has_spare("users.info")

    async def _is_known_to_be_open(self, context: PolicyContext, channel_id: str) -> bool:
        """Whether the directory, as Slack's events have left it, allows a post in a channel."""
        channel = await self._directory.channel(channel_id)
        is_member = channel.is_private and await self._directory.is_member(
            context.person.id, channel_id
        )
        return self._access.decide(context, PostTo(channel, is_member, False)).allowed

    async def fail(self, run: Request, schedule: Schedule, why: Notice) -> None:
        text = f"A run of your schedule “{title(schedule)}” did not finish. {why.text}"
        await self.notify_owner(f"{run.turn}:failed", schedule, replace(why, text=text))
        if schedule.paused:
            return
        if schedule.unanswered >= MAX_FAILURES:
            await self.pause(run.turn, schedule, KEEPS_FAILING)
        elif schedule.next_at is None:
            await self.pause(run.turn, schedule, ONLY_RUN_FAILED)

    async def pause(self, key: str, schedule: Schedule, why: str) -> None:
        # Told first, since a crash after the pause would leave nothing to send the message.
        text = f"I paused your schedule “{title(schedule)}”. {why} See /grok schedules to resume."
        await self.notify_owner(f"{key}:paused", schedule, Notice(text))
        await self._schedules.pause(key, "bot", schedule.id, why)

    async def notify_owner(self, key: str, schedule: Schedule, notice: Notice) -> None:
        with suppress(ChatRefused):  # a deactivated account takes no messages
            await self._chat.notify(key, schedule.owner, notice)
