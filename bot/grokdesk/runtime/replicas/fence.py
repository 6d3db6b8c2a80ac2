"""Fencing: work that has been taken from a replica can no longer touch the store."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Self

from procrastinate.jobs import Job

from grokdesk.db.database import Database, Fenced, Result


@dataclass(unsafe_hash=True)
class Hold:
    """A replica's claim on a procrastinate job. Each new claim has a higher epoch."""

    job: int
    epoch: int
    key: str
    # What outlives a finished request, such as a look-up that others share, is not fenced.
    is_finished: bool = field(default=False, compare=False)

    @classmethod
    def of(cls, job: Job) -> Self:
        assert job.id
        return cls(job.id, job.attempts, str(job.task_kwargs["key"]))

    def is_current(self, db: Database) -> bool:
        sql = "select 1 from procrastinate_jobs where id = ? and attempts = ? and status = 'doing'"
        return bool(db.value(sql, self.job, self.epoch))


# Tasks and threads inherit it, so it covers whatever a handler starts.
current_hold: ContextVar[Hold | None] = ContextVar("current_hold", default=None)


def guard(db: Database) -> None:
    """Raise Fenced if the current hold is lost. Runs first in each (serialised) transaction."""
    if (held := still_held(db)) and not held.value():
        raise Fenced


def still_held(db: Database) -> Result | None:
    hold = current_hold.get()
    if not hold or hold.is_finished:
        return None
    sql = "select 1 from procrastinate_jobs where id = ? and attempts = ? and status = 'doing'"
    return db.defer(sql, hold.job, hold.epoch)
