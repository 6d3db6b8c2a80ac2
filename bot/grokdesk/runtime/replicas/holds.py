"""Changes to procrastinate's jobs that must commit together with the journal's."""

from grokdesk.db.database import Repository, transaction
from grokdesk.records import Request
from grokdesk.runtime.queue import decode_request, finish_request
from grokdesk.runtime.replicas.fence import Hold
from grokdesk.runtime.replicas.schema import LATER


class Holds(Repository):
    @transaction
    def defer_missing(self) -> None:
        """Give a job to each pending request that has none, as after a move from SQLite."""
        self.db.column(
            """select defer_request(key, place, turn, due_at) from requests
            where body is not null and key not in (select args ->> 'key' from procrastinate_jobs)
            order by id"""
        )

    @transaction
    def request_of(self, hold: Hold) -> Request | None:
        """Return the job's request, or None if it has since been finished or erased."""
        body = self.db.value("select body from requests where key = ?", hold.key)
        return decode_request(body) if body else None

    @transaction
    def finish(self, hold: Hold) -> None:
        finish_request(self.db, hold.key)
        self.db.value("select procrastinate_finish_job_v1(?, 'succeeded', true)", hold.job)

    @transaction
    def set_aside(self, hold: Hold, until: float) -> None:
        """Postpone a job. It gives up its thread's lock meanwhile, so that the thread goes on."""
        self.db.execute(
            "update procrastinate_jobs set args = args || jsonb_build_object('lock', lock)"
            " where id = ?",
            hold.job,
        )
        self.db.value(
            "select procrastinate_retry_job_v2(?, to_timestamp(?), null, ?, ?)",
            hold.job,
            until,
            LATER,
            f"request:{hold.key}",
        )

    @transaction
    def release(self, holds: list[Hold]) -> int:
        """Put jobs back in their place in line, which raises their epoch, and count them."""
        current = [hold for hold in holds if hold.is_current(self.db)]
        for hold in current:
            self.db.value("select procrastinate_retry_job_v2(?, null, null, null, null)", hold.job)
        return len(current)
