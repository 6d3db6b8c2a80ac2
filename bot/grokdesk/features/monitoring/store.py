"""What monitoring asks of the database."""

import secrets

from grokdesk.db.database import Repository, transaction
from grokdesk.runtime.queue import decode_request

# More than a request takes: a small write still fits in the log of a disk that is full.
PROBE_CHARACTERS = 64 * 1024


class Vitals(Repository):
    @transaction
    def probe(self) -> None:
        self.db.execute(
            """insert into probes (name, padding) values ('health', ?)
               on conflict (name) do update set padding = excluded.padding""",
            secrets.token_hex(PROBE_CHARACTERS // 2),
        )

    @transaction
    def waits(self, now: float) -> list[float]:
        """For how many seconds each unfinished request has been due."""
        rows = self.db.rows("select body, created_at from requests where body is not null")
        pending = ((decode_request(row["body"]), row["created_at"]) for row in rows)
        return [
            max(0, now - max(request.due_at, created_at))
            for request, created_at in pending
            if request.due_at <= now and not request.is_long_running
        ]
