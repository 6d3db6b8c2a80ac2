"""What monitoring asks of the database."""

import secrets
from collections.abc import Collection

from grokdesk.db.database import Repository, decode, transaction
from grokdesk.records import Request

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
    def waits(self, now: float, except_kinds: Collection[str]) -> list[float]:
        """For how many seconds each unfinished request has been due."""
        rows = self.db.rows("select body, created_at from requests where body is not null")
        pending = ((decode(Request, row["body"]), row["created_at"]) for row in rows)
        return [
            max(0, now - max(request.due_at, created_at))
            for request, created_at in pending
            if request.due_at <= now and request.kind not in except_kinds
        ]
