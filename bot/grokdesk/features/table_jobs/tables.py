"""Jobs, their files and rows, and the batch files that were submitted."""

from grokdesk.db.database import Database
from grokdesk.db.schema import Erasure, Migration, Table, With
from grokdesk.features.table_jobs.store import erase_jobs, sweep
from grokdesk.privacy.erasure import Sweep
from grokdesk.records import Json
from grokdesk.runtime.tables import rewrite_requests


def _erase(db: Database, erasure: Erasure) -> None:
    if erasure.turn:  # a job's id begins with that of the call that made it
        for call in db.column("select id from calls where turn = ?", erasure.turn):
            erase_jobs(db, "id >= ? and id < ?", call, f"{call}z")
    else:
        theirs, values = erasure.where(user="user_id", thread="place")
        erasure.threads.update(str(job.place) for job in erase_jobs(db, theirs, *values))


def _expire(db: Database, before: float) -> int:
    """One at a time, since a job can have many rows."""
    old = "select id from jobs where updated_at < ? and erased = 0 and state <> 'running'"
    return sweep(db) or len(erase_jobs(db, f"id in ({old} limit 1)", before))


def _type_request(old: Json) -> Json | None:
    return {"job": old["text"]} if old["kind"] == "job" else None


MIGRATIONS = [
    Migration(
        "initial",
        """create table submissions (
            id text primary key,
            body text not null,
            created_at real not null
        )""",
        """create table jobs (
            id text primary key,
            user_id text not null,
            place text not null,
            state text not null,
            erased integer not null default 0,
            body text not null,
            updated_at real not null
        )""",
        "create index jobs_by_user on jobs (user_id, updated_at)",
        "create index jobs_by_place on jobs (place)",
        "create index jobs_by_age on jobs (updated_at)",
        """create table job_pieces (
            job text not null,
            number integer not null,
            content blob not null,
            primary key (job, number)
        )""",
        """create table job_rows (
            job text not null,
            number integer not null,
            state text not null,
            body text not null,
            primary key (job, number)
        )""",
        "create index job_rows_by_state on job_rows (job, state, number)",
        "create table job_slices (job text primary key, body text not null)",
        in_format_1=True,
    ),
    Migration("typed_requests", rewrite_requests(_type_request)),
    Migration("sweep", "create index jobs_to_sweep on jobs (id) where erased = 2"),
]

TABLES = [
    Table("jobs", erase=_erase, expire=_expire),
    Table("job_pieces", erase=With("jobs"), expire=With("jobs")),
    Table("job_rows", erase=Sweep(sweep), expire=With("jobs")),
    Table.kept("job_slices", "Row numbers in flight, which must still be cancelled and paid for."),
    Table.kept("submissions", "The names, counts and costs of batch files, but not their text."),
]

AUDIT_KINDS = ["job"]
