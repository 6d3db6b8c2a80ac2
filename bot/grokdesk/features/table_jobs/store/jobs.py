"""Jobs, and the files that they were given."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from grokdesk.db.database import Database, Repository, decode, encode, transaction
from grokdesk.privacy.audit import Entry, add_entry
from grokdesk.records import ThreadRef

# Stopped: a limit was reached. Failed: xAI or the manifest refused it, or no row succeeded.
State = Literal["loading", "draft", "running", "done", "cancelled", "stopped", "failed"]


@dataclass(frozen=True)
class Job:
    id: str
    user: str
    place: ThreadRef
    name: str  # the file's
    total: int  # rows
    plan: str = field(repr=False)  # the engine's own; empty once erased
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
        """For the audit log, which is given none of a job's content."""
        return Entry(
            kind=kind,
            user_id=self.user,
            channel=self.place.channel,
            thread=self.place.thread,
            action=action,
            outcome=outcome,
        )


def job_by_id(db: Database, id: str) -> Job:
    return decode(Job, db.value("select body from jobs where id = ?", id))


def change_job(db: Database, job: Job, **changes: Any) -> Job:
    job = replace(job, **changes)
    sql = "update jobs set body = ?, state = ?, updated_at = ? where id = ?"
    db.execute(sql, encode(job), job.state, time.time(), job.id)
    return job


def erase_jobs(db: Database, condition: str, *values: object) -> list[Job]:
    """Leave only the counts. Slices stay, so that what is in flight is cancelled and settled."""
    ids = db.column(f"select id from jobs where {condition} and erased = 0", *values)
    jobs = [job_by_id(db, id) for id in ids]
    for job in jobs:
        for table in ("job_pieces", "job_rows"):
            db.execute(f"delete from {table} where job = ?", job.id)
        db.execute("update jobs set erased = 1 where id = ?", job.id)
        state = job.state if job.has_ended or job.state == "running" else "cancelled"
        blank = replace(job, name="", plan="", done=0, failed=0, reason="Its content was erased.")
        change_job(db, blank, state=state, ending="cancelled")
    return jobs


class JobRecords(Repository):
    @transaction
    def add(self, job: Job) -> None:
        self.db.insert(
            "jobs",
            id=job.id,
            user_id=job.user,
            place=str(job.place),
            state=job.state,
            body=encode(job),
            updated_at=job.created_at,
        )

    @transaction
    def get(self, id: str) -> Job | None:
        body = self.db.value("select body from jobs where id = ?", id)
        return decode(Job, body) if body else None

    @transaction
    def newest(self, user: str | None, state: State | None, limit: int) -> list[Job]:
        given = {name: value for name, value in (("user_id", user), ("state", state)) if value}
        condition = " and ".join(["1 = 1", *(f"{name} = ?" for name in given)])
        sql = f"select body from jobs where {condition} order by updated_at desc limit ?"
        return [decode(Job, body) for body in self.db.column(sql, *given.values(), limit)]

    @transaction
    def add_piece(self, id: str, number: int, content: bytes) -> None:
        if job_by_id(self.db, id).state == "loading":
            self.db.insert("job_pieces", job=id, number=number, content=content)

    @transaction
    def piece(self, id: str, number: int) -> bytes:
        sql = "select content from job_pieces where job = ? and number = ?"
        return bytes(self.db.value(sql, id, number) or b"")

    @transaction
    def loaded(self, id: str) -> Job:
        job = job_by_id(self.db, id)
        return change_job(self.db, job, state="draft") if job.state == "loading" else job

    @transaction
    def start(self, id: str, was: State, approved_by: str) -> Job:
        """Run a job that is still as it was seen. If it had ended, its failed rows run again."""
        job = job_by_id(self.db, id)
        if job.state != was or not job.plan:
            return job
        if job.has_ended:
            sql = "update job_rows set state = 'waiting' where job = ? and state = 'failed'"
            job = replace(job, failed=job.failed - self.db.execute(sql, id))
        job = replace(job, reason="", ending=None, approved_by=approved_by)
        return self._audited(change_job(self.db, job, state="running", runs=job.runs + 1))

    @transaction
    def wind_up(self, id: str, ending: State, reason: str) -> Job:
        """Have a job send nothing more. The first reason stands."""
        job = job_by_id(self.db, id)
        if job.has_ended or job.ending:
            return job
        state = job.state if job.state == "running" else ending
        return change_job(self.db, job, state=state, ending=ending, reason=reason)

    @transaction
    def end(self, id: str, state: State, reason: str) -> Job:
        return self._audited(
            change_job(self.db, job_by_id(self.db, id), state=state, reason=reason)
        )

    def _audited(self, job: Job) -> Job:
        entry = job.entry("job", job.id, job.state if job.has_ended else "started")
        entry = replace(entry, approver=job.approved_by, ticks=job.ticks if job.has_ended else None)
        add_entry(self.db, f"job:{job.id}:{job.runs}:{entry.outcome}", entry)
        return job
