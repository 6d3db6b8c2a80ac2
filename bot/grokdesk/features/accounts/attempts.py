"""Stores the links and codes of sign-ins under way, as digests."""

import secrets
from dataclasses import dataclass
from typing import Literal

from grokdesk.db.database import Repository, read_only, transaction_on
from grokdesk.features.accounts.codes import new_code, normalise
from grokdesk.records import Request
from grokdesk.text import digest

LINK_MINUTES = 10
CODE_MINUTES = 10
MAX_WRONG_TRIES = 5

_LOCK = "sign_ins"
_IS_OPEN = f"is_used = 0 and wrong_tries < {MAX_WRONG_TRIES} and expires_at > ?"


@dataclass(frozen=True)
class Link:
    user: str
    server: str
    is_used: bool
    expires_at: float


@dataclass(frozen=True)
class Verdict:
    """What came of typing a code, for one sign-in."""

    result: Literal["right", "wrong", "too_many", "expired", "used"]
    server: str
    pending: str  # the id of the account that waits for it
    tries_left: int = 0


class Attempts(Repository):
    @transaction_on(_LOCK)
    def add_link(self, user: str, server: str, now: float) -> str:
        """Return a new link's token."""
        token, expires_at = secrets.token_hex(20), now + LINK_MINUTES * 60
        self.db.defer_insert(
            "account_links",
            digest=digest(token),
            user_id=user,
            server=server,
            expires_at=expires_at,
        )
        return token

    @read_only
    def link(self, token: str) -> Link | None:
        for row in self.db.rows("select * from account_links where digest = ?", digest(token)):
            return Link(row["user_id"], row["server"], bool(row["is_used"]), row["expires_at"])
        return None

    @transaction_on(_LOCK)
    def set_used(self, token: str, *, is_used: bool) -> bool:
        """Mark a link as used or unused. False if it already was."""
        sql = "update account_links set is_used = ? where digest = ? and is_used <> ?"
        return bool(self.db.execute(sql, int(is_used), digest(token), int(is_used)))

    @transaction_on(_LOCK)
    def add_code(self, user: str, server: str, pending: str, now: float) -> str:
        """Return a new code, which replaces the person's earlier one for this server."""
        code = new_code()
        self.db.defer("delete from account_codes where user_id = ? and server = ?", user, server)
        self.db.defer_insert(
            "account_codes",
            user_id=user,
            server=server,
            pending=pending,
            digest=digest(normalise(code)),
            expires_at=now + CODE_MINUTES * 60,
        )
        return code

    @read_only
    def expects_code(self, user: str, typed: str, now: float) -> bool:
        """Whether the person has a code to type, or once had the one with this digest."""
        sql = f"select 1 from account_codes where user_id = ? and (digest = ? or {_IS_OPEN})"
        return bool(self.db.value(sql, user, typed, now))

    @transaction_on(_LOCK)
    def try_code(self, request: Request, typed: str, now: float) -> list[Verdict]:
        """Judge a code by its digest. A wrong one counts against each of the person's open codes.

        A request that runs again gets the same verdicts, and is counted once.
        """
        db, user, key = self.db, request.user, request.key
        fresh = f"user_id = ? and last_try <> ? and {_IS_OPEN}"
        same = "select * from account_codes where user_id = ? and digest = ?"
        use = f"update account_codes set is_used = 1, last_try = ? where digest = ? and {fresh}"
        db.execute(use, key, typed, user, key, now)
        for row in db.rows(same, user, typed):
            found = row["server"], row["pending"]
            if row["is_used"]:
                return [Verdict("right" if row["last_try"] == key else "used", *found)]
            is_locked = row["wrong_tries"] >= MAX_WRONG_TRIES
            return [Verdict("too_many" if is_locked else "expired", *found)]
        count = "update account_codes set wrong_tries = wrong_tries + 1, last_try = ?"
        db.execute(f"{count} where {fresh}", key, user, key, now)
        tried = "select * from account_codes where user_id = ? and last_try = ? order by server"
        return [
            Verdict("wrong" if left else "too_many", row["server"], row["pending"], left)
            for row in db.rows(tried, user, key)
            for left in [MAX_WRONG_TRIES - row["wrong_tries"]]
        ]

    @read_only
    def under_way(self, user: str, now: float) -> set[str]:
        """The servers for which the person has a recent link, or a code to type."""
        sql = f"""select server from account_links where user_id = ? and expires_at > ?
            union select server from account_codes where user_id = ? and {_IS_OPEN}"""
        return set(self.db.column(sql, user, now, user, now))

    @transaction_on(_LOCK)
    def close(self, user: str, server: str, now: float) -> None:
        """Let the person's links and code for a server expire now."""
        for table in ("account_links", "account_codes"):
            where = "user_id = ? and server = ? and expires_at > ?"
            self.db.defer(
                f"update {table} set expires_at = ? where {where}", now, user, server, now
            )
