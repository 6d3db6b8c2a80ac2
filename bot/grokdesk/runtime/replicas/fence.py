"""Fencing: work that has been taken from a replica can no longer touch the store.

A job is taken back in a transaction that runs alone, so never in the middle of its holder's.
"""

from contextvars import ContextVar
from dataclasses import dataclass, field

from grokdesk.db.database import Database, Result


@dataclass(unsafe_hash=True)
class Hold:
    """A replica's claim on a job. Each new claim has a higher epoch."""

    job: int
    epoch: int
    key: str
    # What outlives a finished request, such as a look-up that others share, is not fenced.
    is_finished: bool = field(default=False, compare=False)


# Tasks and threads inherit it, so it covers whatever a handler starts.
current_hold: ContextVar[Hold | None] = ContextVar("current_hold", default=None)


def guard(db: Database) -> None:
    """Make this transaction raise Fenced, before it does anything, if the current hold is lost."""
    _ask(db, "fence")


def still_held(db: Database) -> Result | None:
    return _ask(db, "is_held")


def _ask(db: Database, function: str) -> Result | None:
    if (hold := current_hold.get()) and not hold.is_finished:
        return db.defer(f"select {function}(?, ?)", hold.job, hold.epoch)
    return None
