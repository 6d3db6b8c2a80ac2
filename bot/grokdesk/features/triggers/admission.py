"""Decides whether an event gets a run, and journals the decision in the same transaction."""

from dataclasses import dataclass, replace
from typing import Self

from grokdesk.budget.meters import today
from grokdesk.budget.totals import read_meters
from grokdesk.config import Limits
from grokdesk.db.database import Repository, Result, decode, read_only, transaction_on
from grokdesk.features.triggers.grouping import fingerprint
from grokdesk.features.triggers.loop_guard import check_for_loop, note_app
from grokdesk.features.triggers.meters import trigger_meter
from grokdesk.features.triggers.records import Trigger, TriggerEvent, run_key
from grokdesk.features.triggers.run_log import due_key
from grokdesk.features.triggers.skips import Reason, count_skip
from grokdesk.features.triggers.store import trigger_lock
from grokdesk.records import Request
from grokdesk.runtime.queue import TOLERANCE_SECONDS, add_request, finish_request

MIN_RUNS_PER_MINUTE = 5
KEEP_RUNS_SECONDS = 30 * 86_400


@dataclass(frozen=True, kw_only=True)
class RunDue(Request, kind="trigger_due"):
    """Start a trigger's run, once people's questions leave room."""

    is_long_running = True

    trigger: str
    event: TriggerEvent | None  # None once it has been erased

    def without_content(self) -> Self:
        return replace(self, event=None)


class Admission(Repository):
    @transaction_on(lambda trigger, event, _: [trigger_lock(trigger.id), event.place])
    def admit(self, trigger: Trigger, event: TriggerEvent, now: float) -> list[Request]:
        """Journal a run or count a skip, unless this is a copy. Returns the requests to wake."""
        db, place, turn = self.db, event.place, run_key(trigger.id, event.key)
        user = event.person or trigger.owner
        repeat_key = _repeat_key(trigger, event)
        # Deferred, so that these and the counts are one round trip under the trigger's lock.
        copy = db.defer("select 1 from requests where key = ?", due_key(turn))
        skips = db.defer("select spent_limit from trigger_skips where trigger_id = ?", trigger.id)
        skip_reason = self._skip_reason(trigger, event, repeat_key, now)
        if copy.value():
            return []
        app = note_app(db, trigger, event, now)
        spent = {row["spent_limit"] for row in skips.rows() if row["spent_limit"]}
        limit = self._own_limit(trigger) if spent else ""
        is_spent = limit in spent
        if reason := "over_limit" if is_spent else skip_reason:
            # Somebody may react again later, when there is room.
            key = f"skipped:{turn}" if trigger.source == "reaction" else due_key(turn)
            if not add_request(db, Request(key, user, place)):
                return []
            finish_request(db, key)
            return count_skip(db, trigger.id, place.channel, reason, now, limit if is_spent else "")
        loop = check_for_loop(db, trigger, app)
        due = RunDue(
            due_key(turn), user, place, due_at=loop.due_at, trigger=trigger.id, event=event
        )
        add_request(db, due)
        old = "delete from trigger_runs where trigger_id = ? and started_at < ?"
        db.defer(old, trigger.id, now - KEEP_RUNS_SECONDS)
        db.defer_insert(
            "trigger_runs",
            turn=turn,
            trigger_id=trigger.id,
            user_id=user,
            person=event.person,
            place=str(place),
            repeat_key=repeat_key,
            app=app,
            is_loop=int(loop.is_loop),
            started_at=now,
        )
        return [due]

    @transaction_on(lambda due, run: [due.place, run.place])
    def begin(self, due: RunDue, run: Request) -> list[Request]:
        """Journal a run, unless what set it off was erased while it waited."""
        body = self.db.value("select body from requests where key = ?", due.key)
        is_intact = body and decode(RunDue, body).event
        return [run] if is_intact and add_request(self.db, run) else []

    @transaction_on(lambda trigger, *_: [trigger_lock(trigger.id)])
    def stop_at_limit(self, trigger: Trigger, turn: str, is_own: bool, now: float) -> list[Request]:
        """Count a run that a spending limit ended as skipped. Returns the requests to wake."""
        places = self.db.column(
            """update trigger_runs set outcome = 'over_limit', repeat_key = ''
               where turn = ? and outcome <> 'over_limit' returning place""",
            turn,
        )
        if not places:
            return []
        limit = self._own_limit(trigger) if is_own else str(today())
        return count_skip(
            self.db, trigger.id, places[0].partition(":")[0], "over_limit", now, limit
        )

    @read_only
    def has_free_slot(self, limits: Limits) -> bool:
        """Whether a run would take no slot that a question waits for."""
        at_work = "select count(*) from requests where body is not null and turn <> ''"
        return int(self.db.value(at_work)) < limits.max_concurrent_turns

    def _own_limit(self, trigger: Trigger) -> str:
        """A key for the trigger's daily limit, which changes with the day or with a raise."""
        day = today()
        (reading,) = read_meters(self.db, [trigger_meter(trigger, day)], str(day))
        return f"{day}:{reading.allowed}"

    def _skip_reason(
        self, trigger: Trigger, event: TriggerEvent, repeat_key: str, now: float
    ) -> Reason | None:
        """Whether the event is a repeat, or over the trigger's rate."""
        # A run far ahead was logged by a clock that has since been corrected.
        runs = (
            "select count(*) from trigger_runs where trigger_id = ? and started_at between ? and ?"
        )

        def count(seconds: float, condition: str = "", *values: str) -> Result:
            window = now - seconds, now + TOLERANCE_SECONDS
            return self.db.defer(f"{runs} {condition}", trigger.id, *window, *values)

        alike = count(trigger.group_minutes * 60, "and repeat_key = ?", repeat_key)
        in_hour, in_minute = count(3600), count(60, "and person = ?", event.person)
        if repeat_key and alike.value():
            return "repeats"
        if in_hour.value() >= trigger.runs_per_hour:
            return "over_rate"
        # One burst, from apps or from one person, must not use up the hour.
        burst = max(MIN_RUNS_PER_MINUTE, trigger.runs_per_hour // 4)
        if trigger.source != "reaction" and in_minute.value() >= burst:
            return "over_rate"
        return None


def _repeat_key(trigger: Trigger, event: TriggerEvent) -> str:
    """What an event shares with its repeats, or "" if it is never one."""
    if trigger.source == "reaction" or not trigger.group_minutes:
        return ""
    if event.files and (event.person or not event.text):  # the files may be the news
        return ""
    return fingerprint(f"{event.sender} {event.text}", event.person)
