"""Named locks that expire. Only the digests of their keys and holders are stored."""

import time

from grokdesk.db.database import Repository, transaction_on
from grokdesk.text import digest

CLOCK_SKEW_SECONDS = 30  # between replicas


class Claims(Repository):
    @transaction_on("claims")
    def take(self, key: str, holder: str, seconds: float) -> bool:
        now = time.time()
        # One taken in the future is from a clock that has since been set back.
        lapsed = "delete from claims where expires_at <= ? or taken_at > ?"
        self.db.defer(lapsed, now, now + CLOCK_SKEW_SECONDS)
        return bool(
            self.db.execute(
                """insert into claims (key, holder, taken_at, expires_at) values (?, ?, ?, ?)
                on conflict (key) do update
                set taken_at = excluded.taken_at, expires_at = excluded.expires_at
                where claims.holder = excluded.holder""",
                digest(key),
                digest(holder),
                now,
                now + seconds,
            )
        )

    @transaction_on("claims")
    def release(self, key: str, holder: str) -> None:
        self.db.defer(
            "delete from claims where key = ? and holder = ?", digest(key), digest(holder)
        )
