"""What the model may call: `create_schedule`."""

import json
from collections.abc import Callable
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Annotated

from pydantic import Field, WithJsonSchema

from grokdesk.agent.store.calls import NOT_ON_RECORD, Calls
from grokdesk.db.database import Database
from grokdesk.declare import Context, Destination
from grokdesk.declare.actions import Prepared, PythonAction
from grokdesk.errors import ActionError
from grokdesk.features.schedules import form
from grokdesk.features.schedules.runner import ScheduleRunner
from grokdesk.features.schedules.store import Schedule, Schedules
from grokdesk.features.schedules.times import (
    check_cron,
    cron_in_words,
    in_words,
    moment,
    once_in_words,
    runs_after,
)
from grokdesk.ports import Directory, Queue
from grokdesk.records import Call, Json
from grokdesk.slack.markup import linked_thread
from grokdesk.unattended.jobs import as_clause

MAX_EACH = 20
# Labels on the card. The zone that it showed is the one that the schedule keeps.
ZONE, NEXT_RUNS = "Time zone", "Next runs"

NO_THREADS = "A schedule posts in a channel or a direct message, not in a thread. Name one."
NO_COLLEAGUES = (
    "A schedule posts in a channel or in your own direct messages. To reach a colleague, leave "
    "the channel out, and make sending them a message part of the task."
)
# No sample times here: a small model would schedule those.
NO_TIME = (
    'Call again, adding the time that was asked for: "cron": "minute hour day month weekday" if '
    'it repeats, or else "at": "YYYY-MM-DDTHH:MM".'
)
TWO_TIMES = "Call again without cron if it is for one date, or without at if it repeats."
LATE = "Its time passed while the card waited, so it runs now. Tell the requester."
WATCH = "Yes: a run with nothing to report posts nothing."

# Not `format: date-time`: xAI enforces that, and the model would have to guess an offset.
LocalTime = Annotated[datetime, WithJsonSchema({"type": "string"})]


class CreateSchedule(PythonAction):
    always_asks = True
    attended_only = True

    def __init__(
        self,
        db: Database,
        directory: Directory,
        queue: Queue,
        runs: ScheduleRunner,
        redact: Callable[[str], str],
    ) -> None:
        self._schedules, self._calls = Schedules(db), Calls(db)
        self._directory = directory
        self._queue = queue
        self._runs = runs
        self._redact = redact
        super().__init__(
            self.create_schedule,
            idempotent=True,
            erasable=True,
            check=self._check,
            card=self._sentence,
        )
        self.takes_playbook = True
        self.titles = {**self.titles, "channel": "Where"}

    def validate(self, arguments: str) -> Json:
        checked = super().validate(arguments)
        if bool(checked["cron"]) == bool(checked["at"]):
            raise ActionError(TWO_TIMES if checked["at"] else NO_TIME)
        if linked_thread(checked["channel"] or ""):
            raise ActionError(NO_THREADS)
        if checked["cron"]:
            try:
                check_cron(checked["cron"])
            except ValueError as error:
                raise ActionError(f"Bad arguments: {error}. Make the corrected call now.") from None
        if not checked["playbook"]:  # as on an open card from 0.1.0, which must stay as it was
            del checked["playbook"]
        return checked

    def to_form(self, arguments: Json) -> tuple[Json, Json]:
        return form.to_form(self.function.parameters, arguments)

    def from_form(self, values: Json, arguments: Json) -> Json:
        return form.from_form(values, arguments)

    async def _check(self, ctx: Context, call: Json) -> None:
        # A run has its owner's rights, so its answer must not land in somebody else's messages.
        if (to := call["channel"]) and to.is_person and to.id != ctx.requester.id:
            raise ActionError(NO_COLLEAGUES)
        if name := call.get("playbook"):
            channel = to.id if to and not to.is_person else ""
            await self._runs.open_playbook(name, ctx.requester.id, channel)

    async def _sentence(self, ctx: Context, call: Json) -> str:
        zone = (await self._directory.person(ctx.requester.id, fresh=True)).zone.key
        if call["cron"]:
            when = cron_in_words(call["cron"], zone)
        else:
            when = once_in_words(moment(datetime.fromisoformat(call["at"]), zone), zone)
        to = call["channel"]
        where = to if to and not to.is_person else "your direct messages"
        how = f", following the playbook “{call['playbook']}”" if "playbook" in call else ""
        task = as_clause(call["task"]) or "do this task"
        return f"{when}, {task}{how}? The answer goes to {where}."

    async def prepare(self, call: Call, arguments: Json) -> Prepared:
        """Add the next run times to the card. They change with time, so they are no `preview`."""
        await self._schedules.check_limit(call.user, MAX_EACH)
        zone, now = (
            (await self._directory.person(call.user, fresh=True)).zone.key,
            self._queue.now(),
        )
        local = partial(in_words, zone=zone)
        lines: Json
        if cron := arguments["cron"]:
            runs = list(islice(runs_after(cron, zone, now), 3))
            lines = {"cron": None, "at": None, NEXT_RUNS: "\n".join(map(local, runs))}
        else:
            runs = [moment(datetime.fromisoformat(arguments["at"]), zone)]
            lines = {"cron": None, "at": local(runs[0])}
        if not runs or runs[0] <= now:
            raise ActionError(f"That is not in the future. It is now {in_words(now, zone)}.")
        if arguments["channel"] is None:
            lines["channel"] = "Your direct messages"
        return Prepared(lines | {"watch": WATCH if arguments["watch"] else None, ZONE: zone})

    async def create_schedule(
        self,
        ctx: Context,
        task: Annotated[str, Field(min_length=1, max_length=2000, title="Task")],
        channel: Destination | None = None,
        cron: str | None = None,
        at: Annotated[LocalTime | None, Field(title="When")] = None,
        watch: Annotated[bool, Field(title="Only if there is news")] = False,
        playbook: Annotated[str | None, Field(max_length=64, title="Playbook")] = None,
    ) -> str:
        """Schedule a reminder, a regular post or a watch. For "remind me…" or "every day at…".

        The answer of each run is posted for you. People manage schedules with /grok schedules.

        Args:
            task: What to do in one run. It sees nothing of this thread, so make it complete,
                and leave out when to run and where to post.
            channel: Where to post. Leave it out for the requester's direct messages.
            cron: Only to repeat: "minute hour day month weekday" in the requester's time zone.
                Weekdays at 3:30pm is "30 15 * * 1-5".
            at: Only to run once: the date and time, such as "2030-06-28T15:00". Add an offset only
                for a time zone other than the requester's own.
            watch: True for "tell me if…": a run with nothing to say then posts nothing.
            playbook: The name of a playbook for each run to follow, if one was asked for.
        """
        call = await self._calls.require(ctx.idempotency_key)
        if not call.shown:  # its content was erased
            raise ActionError(NOT_ON_RECORD)
        zone, now = call.shown.get(ZONE) or call.shown[ZONE.lower()], self._queue.now()
        first = moment(at, zone) if at else next(runs_after(cron or "", zone, now))
        schedule = Schedule(
            id=call.id[:12],
            owner=call.user,
            origin=call.place,
            task=self._redact(task),
            channel=channel.id if channel and not channel.is_person else "",
            cron=cron or "",
            at=first if at else 0,
            zone=zone,
            watch=watch,
            private=ctx.private,
            playbook=playbook or "",
            next_at=first,
        )
        await self._schedules.add(schedule, MAX_EACH)
        if timer := schedule.timer:
            self._queue.wake(timer)
        when = in_words(first, zone)
        soon = when if first > now else f"now, as {when} has passed"
        ctx.done.append(f"Scheduled. First run: {soon}")
        return json.dumps({"first_run": when} | ({} if first > now else {"note": LATE}))
