"""The SQL for jobs, their input files, their rows and their slices."""

import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from grokdesk.budget.costs import Basis
from grokdesk.budget.spend import Spend
from grokdesk.db.database import (
    Database,
    Repository,
    decode,
    encode,
    read_only,
    retry_on_outage,
    transaction_on,
)
from grokdesk.features.table_jobs.spec import JobError
from grokdesk.privacy.audit import Entry, add_entry
from grokdesk.records import Item, Json, Request, Reservation, ThreadRef, Usage

# Stopped: a limit was reached. Failed: xAI or the manifest refused it, or no row succeeded.
State = Literal["loading", "draft", "running", "done", "cancelled", "stopped", "failed"]

PAGE_ROWS = 250
SWEEP_BATCHES = {"job_rows": 1000, "job_pieces": 2}  # deleted in one transaction
# `jobs.erased` is 0, then 2 while its rows are being deleted, then 1. Only at 0 are they read.
NOT_ERASED = "(select erased from jobs where id = ?) = 0"
RowState = Literal["waiting", "sent", "done", "failed"]


@dataclass(frozen=True)
class Job:
    id: str
    user: str
    place: ThreadRef
    name: str  # the file's
    total: int  # rows
    plan: str = field(repr=False)  # an encoded Plan; empty once erased
    state: State = "loading"
    reason: str = ""  # why it ended, or is ending, early
    ending: State | None = None  # its state once the rows in flight are collected
    done: int = 0
    failed: int = 0
    ticks: int = 0  # settled so far, samples included
    billed: int = 0  # the requests that those ticks paid for
    approved_by: str = ""
    runs: int = 0  # how often it was started
    created_at: float = field(default_factory=time.time)

    @property
    def has_ended(self) -> bool:
        return self.state not in ("loading", "draft", "running")

    def entry(self, kind: str, action: str, outcome: str) -> Entry:
        """An audit entry for this job, without any of its content."""
        return Entry(
            kind=kind,
            user_id=self.user,
            channel=self.place.channel,
            thread=self.place.thread,
            action=action,
            outcome=outcome,
        )


def _job_lock(first: "str | Job | Slice", *_: object, **__: object) -> list[str]:
    id = first.id if isinstance(first, Job) else first.job if isinstance(first, Slice) else first
    return [f"job:{id}"]


def job_by_id(db: Database, id: str) -> Job:
    return decode(Job, db.value("select body from jobs where id = ?", id))


def update_job(db: Database, job: Job, **changes: Any) -> Job:
    job = replace(job, **changes)
    sql = "update jobs set body = ?, state = ?, updated_at = ? where id = ?"
    db.defer(sql, encode(job), job.state, time.time(), job.id)
    return job


def erase_jobs(db: Database, condition: str, *values: object) -> list[Job]:
    """Erase the jobs' content. `sweep` deletes what remains of a large one.

    Slices stay, so that one in flight is cancelled and settled.
    """
    ids = db.column(f"select id from jobs where {condition} and erased = 0", *values)
    for id in ids:
        db.lock(*_job_lock(id))
    jobs = [job_by_id(db, id) for id in ids]
    for job in jobs:
        _delete_batch(db, job.id)
        state = job.state if job.has_ended or job.state == "running" else "cancelled"
        blank = replace(job, name="", plan="", done=0, failed=0, reason="Its content was erased.")
        update_job(db, blank, state=state, ending="cancelled")
    return jobs


def sweep(db: Database) -> int:
    """Delete a batch of an erased job's rows. 0 means that no job has any left."""
    if id := db.value("select id from jobs where erased = 2 limit 1"):
        db.lock(*_job_lock(id))
        return max(_delete_batch(db, id), 1)
    return 0


def _delete_batch(db: Database, id: str) -> int:
    counts = {}
    for table, limit in SWEEP_BATCHES.items():
        batch = f"select number from {table} where job = ? order by number limit {limit}"
        sql = f"delete from {table} where job = ? and number in ({batch})"
        counts[table] = db.execute(sql, id, id)
    has_more = any(counts[table] == limit for table, limit in SWEEP_BATCHES.items())
    db.defer("update jobs set erased = ? where id = ?", 2 if has_more else 1, id)
    return sum(counts.values())


class JobStore(Repository):
    """Jobs, and their input files in pieces."""

    @transaction_on(_job_lock)
    def add(self, job: Job) -> None:
        self.db.defer_insert(
            "jobs",
            id=job.id,
            user_id=job.user,
            place=str(job.place),
            state=job.state,
            body=encode(job),
            updated_at=job.created_at,
        )

    @read_only
    def get(self, id: str) -> Job | None:
        body = self.db.value("select body from jobs where id = ?", id)
        return decode(Job, body) if body else None

    async def require(self, id: str) -> Job:
        if job := await self.get(id):
            return job
        raise JobError(f"There is no job {id}.")

    @read_only
    def newest(self, user: str | None, state: State | None, limit: int) -> list[Job]:
        given = {name: value for name, value in (("user_id", user), ("state", state)) if value}
        condition = " and ".join(["1 = 1", *(f"{name} = ?" for name in given)])
        sql = f"select body from jobs where {condition} order by updated_at desc limit ?"
        return [decode(Job, body) for body in self.db.column(sql, *given.values(), limit)]

    @transaction_on(_job_lock)
    def add_piece(self, id: str, number: int, content: bytes) -> None:
        if job_by_id(self.db, id).state == "loading":
            self.db.defer_insert("job_pieces", job=id, number=number, content=content)

    @read_only
    def piece(self, id: str, number: int) -> bytes:
        sql = f"select content from job_pieces where job = ? and number = ? and {NOT_ERASED}"
        return bytes(self.db.value(sql, id, number, id) or b"")

    @transaction_on(_job_lock)
    def loaded(self, id: str) -> Job:
        job = job_by_id(self.db, id)
        return update_job(self.db, job, state="draft") if job.state == "loading" else job

    @transaction_on(_job_lock)
    def start(self, id: str, was: State, approved_by: str) -> Job:
        """Set a job running if its state is still `was`. An ended job retries its failed rows."""
        job = job_by_id(self.db, id)
        if job.state != was or not job.plan:
            return job
        if job.has_ended:
            sql = "update job_rows set state = 'waiting' where job = ? and state = 'failed'"
            job = replace(job, failed=job.failed - self.db.execute(sql, id))
        job = replace(job, reason="", ending=None, approved_by=approved_by)
        return self._audited(update_job(self.db, job, state="running", runs=job.runs + 1))

    @transaction_on(_job_lock)
    def request_end(self, id: str, ending: State, reason: str) -> Job:
        """Stop a job from sending more rows. If that was already asked, the first reason stays."""
        job = job_by_id(self.db, id)
        if job.has_ended or job.ending:
            return job
        state = job.state if job.state == "running" else ending
        return update_job(self.db, job, state=state, ending=ending, reason=reason)

    @transaction_on(_job_lock)
    def end(self, id: str, state: State, reason: str) -> Job:
        return self._audited(
            update_job(self.db, job_by_id(self.db, id), state=state, reason=reason)
        )

    def _audited(self, job: Job) -> Job:
        entry = job.entry("job", job.id, job.state if job.has_ended else "started")
        entry = replace(entry, approver=job.approved_by, ticks=job.ticks if job.has_ended else None)
        add_entry(self.db, f"job:{job.id}:{job.runs}:{entry.outcome}", entry)
        return job


@dataclass(frozen=True)
class Row:
    number: int  # from 1
    cells: Json
    state: RowState = "waiting"
    round: int = 0  # never repeats, so neither does a request's id
    tries: int = 0  # requests that failed
    corrections: int = 0  # responses without usable values
    history: tuple[Item, ...] = ()
    values: Json = field(default_factory=dict)
    error: str = ""


@dataclass(frozen=True)
class Slice:
    """The rows of a job that are in flight (state `sent`), and their reservation.

    A job has at most one. It is stored before anything is sent.
    """

    job: str
    held: Reservation
    size: int
    live: bool
    deadline: float
    batch: str = ""
    ticks: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    billed: int = 0  # requests
    estimated: bool = False

    @property
    def name(self) -> str:
        return self.held.id


class RowStore(Repository):
    """Rows and slices. Changing a slice that has been closed does nothing."""

    @transaction_on(_job_lock)
    def add(self, id: str, rows: Sequence[Row]) -> None:
        if job_by_id(self.db, id).state == "loading":
            marks = ", ".join(["(?, ?, ?, ?)"] * len(rows))
            self.db.defer(
                f"""insert into job_rows (job, number, state, body) values {marks}
                    on conflict do nothing""",
                *(value for row in rows for value in (id, row.number, row.state, encode(row))),
            )

    @read_only
    def page(self, id: str, after: int, limit: int, state: RowState | None = None) -> list[Row]:
        only, values = ("and state = ?", [state]) if state else ("", [])
        return self._rows(
            id, f"{only} and number > ? order by number limit ?", *values, after, limit
        )

    async def pages(self, id: str, state: RowState | None = None) -> AsyncIterator[list[Row]]:
        after = 0
        while rows := await self.page(id, after, PAGE_ROWS, state):
            yield rows
            after = rows[-1].number

    @read_only
    def numbered(self, id: str, numbers: Sequence[int]) -> list[Row]:
        marks = ", ".join(["null"] + ["?"] * len(numbers))
        return self._rows(id, f"and number in ({marks})", *numbers)

    @read_only
    def waiting(self, id: str, up_to: int) -> int:
        sql = "select count(*) from job_rows where job = ? and state = 'waiting' and number <= ?"
        return int(self.db.value(f"{sql} and {NOT_ERASED}", id, up_to, id))

    @read_only
    def in_flight(self, id: str) -> Slice | None:
        return self._slice(id)

    @transaction_on(_job_lock)
    def open(self, part: Slice) -> bool:
        """Reserve a slice's money and mark its rows as sent. Raises OverLimit or NoRoomYet."""
        if job_by_id(self.db, part.job).ending:
            return False
        if not self.db.insert("job_slices", job=part.job, body=encode(part)):
            return False
        self.db.execute(
            """update job_rows set state = 'sent' where job = ? and number in (
                   select number from job_rows where job = ? and state = 'waiting'
                   order by number limit ?)""",
            part.job,
            part.job,
            part.size,
        )
        Spend(self.db).hold(part.held)  # last, since every answer waits for the ledger's lock
        return True

    @transaction_on(_job_lock)
    def set_batch_id(self, part: Slice, batch: str) -> None:
        if (now := self._current(part)) and not now.batch:
            self._save(replace(now, batch=batch))

    @retry_on_outage
    @transaction_on(_job_lock)
    def record(self, part: Slice, answers: Sequence[tuple[Row, Usage, Basis]]) -> None:
        """Save each row's next state with its cost. A row that is already saved is skipped."""
        if (now := self._current(part)) is None:
            return
        job, states = job_by_id(self.db, part.job), []
        sql = f"""update job_rows set state = ?, body = ?
                  where job = ? and number = ? and state = 'sent' and {NOT_ERASED}"""
        updates = [
            self.db.defer(sql, row.state, encode(row), job.id, row.number, job.id)
            for row, _, _ in answers
        ]
        for (row, usage, basis), update in zip(answers, updates, strict=True):
            if update.count():
                states.append(row.state)
                now = _add_usage(now, usage, basis)
                # ModelRequests has already audited a live row's tools.
                unaudited = [] if part.live else usage.server_calls
                for position, (tool, call) in enumerate(unaudited):
                    name = f"mcp.{call.name}" if tool == "mcp" else tool
                    entry = replace(job.entry("tool", name, "called"), ticks=usage.ticks)
                    add_entry(self.db, f"{part.name}:{row.number}:{position}", entry)
        self._save(now)
        done, failed = job.done + states.count("done"), job.failed + states.count("failed")
        update_job(self.db, job, done=done, failed=failed)

    @transaction_on(_job_lock)
    def close(self, part: Slice, at_least: int) -> list[Request]:
        """Settle its reservation. Returns the warnings that are now due."""
        if (now := self._current(part)) is None:
            return []
        self.db.execute("delete from job_slices where job = ?", part.job)
        job, ticks = job_by_id(self.db, part.job), max(now.ticks, at_least)
        update_job(self.db, job, ticks=job.ticks + ticks, billed=job.billed + now.billed)
        usage = Usage(input_tokens=now.input_tokens, output_tokens=now.output_tokens, ticks=ticks)
        basis: Basis = "estimated" if now.estimated else "reported"
        return Spend(self.db).charge(now.held, usage, basis)

    def _rows(self, id: str, rest: str, *values: object) -> list[Row]:
        sql = f"select state, body from job_rows where job = ? and {NOT_ERASED} {rest}"
        found = self.db.rows(sql, id, id, *values)
        return [replace(decode(Row, row["body"]), state=row["state"]) for row in found]

    def _slice(self, id: str) -> Slice | None:
        body = self.db.value("select body from job_slices where job = ?", id)
        return decode(Slice, body) if body else None

    def _current(self, part: Slice) -> Slice | None:
        now = self._slice(part.job)
        return now if now and now.name == part.name else None

    def _save(self, part: Slice) -> None:
        self.db.defer("update job_slices set body = ? where job = ?", encode(part), part.job)


def _add_usage(part: Slice, usage: Usage, basis: Basis) -> Slice:
    return replace(
        part,
        ticks=part.ticks + (usage.ticks or 0),
        input_tokens=part.input_tokens + usage.input_tokens,
        output_tokens=part.output_tokens + usage.output_tokens,
        billed=part.billed + (basis != "refused"),
        estimated=part.estimated or basis == "estimated",
    )
