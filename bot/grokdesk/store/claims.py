"""Keys that one holder has until a time. Only their digests are kept."""

import hashlib
import time

from grokdesk.store.database import Section, transaction


class Claims(Section):
    @transaction
    def take(self, key: str, holder: str, seconds: float) -> bool:
        now = time.time()
        self.db.execute("delete from claims where expires_at <= ?", now)
        return bool(
            self.db.execute(
                """insert into claims (key, holder, expires_at) values (?, ?, ?)
                on conflict (key) do update set expires_at = excluded.expires_at
                where claims.holder = excluded.holder""",
                _digest(key),
                _digest(holder),
                now + seconds,
            )
        )

    @transaction
    def release(self, key: str, holder: str) -> None:
        self.db.execute(
            "delete from claims where key = ? and holder = ?", _digest(key), _digest(holder)
        )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
