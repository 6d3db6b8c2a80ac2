"""Schedules. A change and the journaled request for the next run are written together."""

import time
from dataclasses import dataclass, replace
from typing import Any

from grokdesk.db.database import (
    Database,
    Repository,
    decode,
    encode,
    read_only,
    thread_transaction,
    transaction_on,
)
from grokdesk.records import Click, Request, ThreadRef
from grokdesk.runtime.queue import add_request
from grokdesk.unattended.jobs import page_start, shorten
from grokdesk.unattended.store import JobTable


@dataclass(frozen=True, kw_only=True)
class ScheduleDue(Request, kind="schedule_due"):
    """The timer of a schedule's next run."""

    is_long_running = True  # it may wait behind thousands of others

    schedule: str


@dataclass(frozen=True, kw_only=True)
class Schedule:
    id: str
    owner: str
    origin: ThreadRef  # the thread in which it was asked for
    task: str
    channel: str  # empty for the owner's direct messages
    cron: str  # empty for a one-off
    at: float  # a one-off's time
    zone: str
    watch: bool
    private: bool  # its task was written in a thread with internal data
    playbook: str = ""
    next_at: float | None = None
    paused: str = ""  # why
    unanswered: int = 0  # the runs begun since the last that succeeded
    last_at: float = 0  # when that one ended
    last_turn: str = ""  # the last run that posted. Its words are kept only in its transcript.
    rewinds: int = 0  # how often its next run was set anew, by a resume or a clock's correction

    @property
    def title(self) -> str:
        return shorten(self.task)

    @property
    def turn_prefix(self) -> str:
        return f"run:{self.id}/"

    @property
    def next_run_name(self) -> str:
        """Names its next run. A time that was used up by a fast clock gets a new name."""
        return f"{self.next_at or 0:.0f}" + (f"-{self.rewinds}" if self.rewinds else "")

    @property
    def timer(self) -> Request | None:
        """The request that begins its next run."""
        if self.next_at is None:
            return None
        key, place = f"schedule:{self.id}:{self.next_run_name}", _lock(self.id)
        return ScheduleDue(key, self.owner, place, schedule=self.id, due_at=self.next_at)


SCHEDULES = JobTable("schedule", Schedule)


def delete_schedules(db: Database, condition: str, *values: object) -> list[Schedule]:
    deleted = SCHEDULES.where(db, condition, *values)
    for schedule in deleted:
        _drop_timer(db, schedule)
        db.execute("delete from schedules where id = ?", schedule.id)
    return deleted


def _lock(schedule_id: str) -> ThreadRef:
    """The place of a schedule's timers, whose lock guards the schedule too."""
    return ThreadRef("", schedule_id)


def _drop_timer(db: Database, schedule: Schedule) -> None:
    if timer := schedule.timer:
        db.execute("delete from requests where key = ?", timer.key)


class Schedules(Repository):
    @read_only
    def get(self, schedule_id: str) -> Schedule | None:
        return self._get(schedule_id)

    @read_only
    def listed(self, owner: str) -> list[Schedule]:
        return SCHEDULES.where(self.db, "user_id = ?", owner)

    @read_only
    def check_limit(self, owner: str, limit: int) -> None:
        SCHEDULES.check_limit(self.db, owner, limit)

    @read_only
    def page(
        self, owner: str, number: int, size: int, *, everyones: bool
    ) -> tuple[list[Schedule], int]:
        """A page (the last, if there are fewer), and how many follow. One's own come first."""
        own = SCHEDULES.where(self.db, "user_id = ?", owner)
        total = self.db.value("select count(*) from schedules") if everyones else len(own)
        start = page_start(number, size, total)
        page = own[start : start + size]
        if everyones:
            others = """id in (select id from schedules where user_id <> ?
                order by created_at, id limit ? offset ?)"""
            page += SCHEDULES.where(
                self.db, others, owner, size - len(page), max(0, start - len(own))
            )
        return page, total - start - len(page)

    @read_only
    def after(self, schedule_id: str, limit: int) -> list[Schedule]:
        """Those with the next ids, for going through all of them in steps."""
        sql = "select body from schedules where id > ? order by id limit ?"
        return [decode(Schedule, body) for body in self.db.column(sql, schedule_id, limit)]

    @transaction_on(lambda schedule, _: [_lock(schedule.id), f"schedules:{schedule.owner}"])
    def add(self, schedule: Schedule, limit: int) -> None:
        if self._audit(schedule.id, schedule.owner, "create", schedule):
            SCHEDULES.insert(self.db, schedule, limit, place=str(schedule.origin))
            self._save(schedule)

    @thread_transaction
    def begin(
        self, timer: ScheduleDue, run: Request | None, next_at: float | None
    ) -> list[Request]:
        """Replace a due timer with its run and the next timer. Returns those, to be woken."""
        schedule = self._get(timer.schedule)
        if schedule is None or schedule.next_at != timer.due_at:
            return []
        if run:
            self.db.lock(run.place)
        runs = [run] if run and add_request(self.db, run) else []
        unanswered = schedule.unanswered + len(runs)
        following = self._save(schedule, next_at=next_at, unanswered=unanswered).timer
        return [*runs, following] if following else runs

    @transaction_on(lambda stale, *_: [_lock(stale.id)])
    def rewind(self, stale: Schedule, now: float, next_at: float) -> Request | None:
        """Move the next run back, unless it has moved already. Returns the timer to wake."""
        schedule = self._get(stale.id)
        if schedule is None or schedule.next_at != stale.next_at:
            return None
        _drop_timer(self.db, schedule)
        last_at, rewinds = min(schedule.last_at, now), schedule.rewinds + 1
        return self._save(schedule, next_at=next_at, last_at=last_at, rewinds=rewinds).timer

    @transaction_on(lambda order, run: [_lock(order.value), run.place])
    def run_now(self, order: Click, run: Request) -> bool:
        schedule = self._get(order.value)
        if schedule is None or not self._audit(order.key, order.user, "run", schedule):
            return False
        return add_request(self.db, run)

    @transaction_on(lambda schedule_id, *_: [_lock(schedule_id)])
    def succeeded(self, schedule_id: str, at: float, posted_turn: str) -> None:
        if (schedule := self._get(schedule_id)) is None:
            return
        if schedule.cron or schedule.next_at or schedule.at > at:
            last_turn = posted_turn or schedule.last_turn
            self._save(schedule, unanswered=0, last_at=at, last_turn=last_turn)
        else:
            delete_schedules(self.db, "id = ?", schedule_id)

    @transaction_on(lambda key, by, schedule_id, why: [_lock(schedule_id)])
    def pause(self, key: str, by: str, schedule_id: str, why: str) -> None:
        if (schedule := self._get(schedule_id)) and self._audit(key, by, "pause", schedule):
            _drop_timer(self.db, schedule)
            self._save(schedule, next_at=None, paused=why)

    @transaction_on(lambda order, _: [_lock(order.value)])
    def resume(self, order: Click, next_at: float | None) -> Request | None:
        """Returns the timer that is to be woken."""
        schedule = self._get(order.value)
        if schedule and schedule.paused and self._audit(order.key, order.user, "resume", schedule):
            # A fast clock may have used this time up, before or after the pause.
            fresh = replace(schedule, rewinds=schedule.rewinds + 1)
            return self._save(fresh, next_at=next_at, paused="", unanswered=0).timer
        return None

    @transaction_on(lambda order: [_lock(order.value)])
    def delete(self, order: Click) -> None:
        for schedule in delete_schedules(self.db, "id = ?", order.value):
            self._audit(order.key, order.user, "delete", schedule)

    def _get(self, schedule_id: str) -> Schedule | None:
        return next(iter(SCHEDULES.where(self.db, "id = ?", schedule_id)), None)

    def _save(self, schedule: Schedule, **changes: Any) -> Schedule:
        saved = replace(schedule, **changes)
        self.db.execute(
            "update schedules set body = ?, idle_since = ? where id = ?",
            encode(saved),
            None if saved.next_at else time.time(),
            saved.id,
        )
        if timer := saved.timer:
            add_request(self.db, timer)
        return saved

    def _audit(self, key: str, by: str, verb: str, schedule: Schedule) -> bool:
        id, channel = schedule.id, schedule.channel
        return SCHEDULES.audit(self.db, key, by, verb, id, channel, owner=schedule.owner)
