"""Files of requests that an operator sent to the provider. Their content is not kept."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from grokdesk.budget.spend import Basis, Spend
from grokdesk.db.database import Repository, decode, encode, transaction
from grokdesk.privacy.audit import Entry, add_entry
from grokdesk.records import BatchStatus, Reading, Request, Reservation, Usage

_BY_ID = "select body from submissions where id = ?"


@dataclass(frozen=True)
class Submission:
    id: str
    user: str
    name: str
    digest: str
    total: int
    model: str
    day: str
    ticks: int  # as booked: the estimate, and the cost once it has ended
    upload: str = ""
    batch: str = ""
    status: BatchStatus = field(default_factory=BatchStatus)

    @property
    def batch_name(self) -> str:
        return f"grokdesk-{self.id}-{self.digest[:16]}"

    @property
    def state(self) -> str:
        status = self.status
        # A file's counters stay at zero while it is being read, and for good if it is rejected.
        if status.pending or not (status.requests >= self.total or status.is_cancelled):
            return "running" if self.batch else "unsent"
        if status.is_cancelled and not status.reason:
            return "cancelled"
        return "done" if status.succeeded and not status.reason else "failed"

    @property
    def has_ended(self) -> bool:
        return self.state not in ("unsent", "running")


class Submissions(Repository):
    @transaction
    def add(self, file: Submission, held: Reservation) -> None:
        Spend(self.db).hold(held)
        self.db.insert("submissions", id=file.id, body=encode(file), created_at=time.time())
        self._audit(file)

    @transaction
    def get(self, id: str) -> Submission | None:
        body = self.db.value(_BY_ID, id)
        return decode(Submission, body) if body else None

    @transaction
    def newest(self, limit: int) -> list[Submission]:
        sql = "select body from submissions order by created_at desc limit ?"
        return [decode(Submission, body) for body in self.db.column(sql, limit)]

    @transaction
    def change(
        self, file: Submission, held: Reservation, warning: Callable[[Reading], Request]
    ) -> Submission:
        """Save it, and book the difference from the cost that was booked before."""
        before = decode(Submission, self.db.value(_BY_ID, file.id))
        if before.has_ended and not file.has_ended:
            return before  # another process has later news
        self.db.execute("update submissions set body = ? where id = ?", encode(file), file.id)
        if file.has_ended:
            basis: Basis = "reported" if file.ticks == file.status.ticks else "estimated"
            booked = replace(held, ticks=before.ticks)
            Spend(self.db).charge(booked, Usage(ticks=file.ticks), basis, warning)
            self._audit(file)
        return file

    def _audit(self, file: Submission) -> None:
        entry = Entry(
            kind="job",
            user_id=file.user,
            action=file.id,
            approver=file.user,
            outcome=file.state if file.has_ended else "started",
            ticks=file.ticks if file.has_ended else None,
        )
        add_entry(self.db, f"submission:{file.id}:{entry.outcome}", entry)
