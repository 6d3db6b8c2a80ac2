"""The record of who has which account. It holds no secret.

An account is one sign-in: `started`, then `unconfirmed`, `connected` and `revoking`. The last
state names nobody, and lasts until the vendor has revoked the tokens.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from grokdesk.db.database import Database, Repository, marks, read_only, transaction_on
from grokdesk.privacy.audit import Entry, add_entry
from grokdesk.records import Json

LOCK = "accounts"
SIGN_IN_SECONDS = 900
CONFIRM_SECONDS = 600
LEASE_SECONDS = 120  # for one attempt to revoke


@dataclass(frozen=True)
class Account:
    id: str  # the OAuth library knows the person by this alone
    user: str
    server: str  # its label
    url: str  # the only address that gets its tokens
    state: str = "started"
    changed_at: float = 0
    due_at: float | None = None  # when a sign-in lapses, or revoking is next tried
    wanted_scopes: str = ""  # those that the server has said that it lacks


_COLUMNS = "id, user_id, server, url, state, changed_at, due_at, wanted_scopes"


def _select(db: Database, condition: str, *values: object) -> list[Account]:
    rows: list[Json] = db.rows(f"select {_COLUMNS} from accounts where {condition}", *values)
    return [Account(*row.values()) for row in rows]


def retire(db: Database, why: str, condition: str, *values: object) -> list[Account]:
    """Put the matching accounts out of use, and in line to be revoked."""
    accounts = _select(db, f"state <> 'revoking' and {condition}", *values)
    now = time.time()
    for account in accounts:
        if account.state == "connected":
            _audit(db, "disconnect", account, why)
        db.defer(
            "update accounts set state = 'revoking', user_id = '', changed_at = ?, due_at = 0"
            " where id = ?",
            *(now, account.id),
        )
    return accounts


def _audit(db: Database, kind: str, account: Account, outcome: str) -> None:
    entry = Entry(kind=kind, user_id=account.user, action=account.server, outcome=outcome)
    add_entry(db, f"{kind}:{account.id}", entry)


class AccountStore(Repository):
    @transaction_on(LOCK)
    def start(self, account: Account, state_hash: str) -> None:
        now = time.time()
        self.db.insert(
            "accounts",
            id=account.id,
            user_id=account.user,
            server=account.server,
            url=account.url,
            state="started",
            state_hash=state_hash,
            changed_at=now,
            due_at=now + SIGN_IN_SECONDS,
        )

    @read_only
    def started(self, state_hash: str) -> Account | None:
        condition = "state_hash = ? and state = 'started' and due_at > ?"
        return next(iter(_select(self.db, condition, state_hash, time.time())), None)

    @transaction_on(LOCK)
    def note_signed_in(self, id: str) -> Account | None:
        """Start the wait for a confirmation. Only one caller gets the account."""
        now = time.time()
        changed = self.db.execute(
            "update accounts set state = 'unconfirmed', changed_at = ?, due_at = ?"
            " where id = ? and state = 'started'",
            *(now, now + CONFIRM_SECONDS, id),
        )
        return _select(self.db, "id = ?", id)[0] if changed else None

    @transaction_on(LOCK)
    def confirm(self, id: str, user: str) -> Account | None:
        """Put a sign-in to use, in place of any earlier one. It can be repeated."""
        db, now = self.db, time.time()
        waiting = "id = ? and user_id = ? and state = 'unconfirmed' and due_at > ?"
        for account in _select(db, waiting, id, user, now):
            earlier = "user_id = ? and server = ? and state = 'connected'"
            retire(db, "replaced", earlier, user, account.server)
            connect = "update accounts set state = 'connected', changed_at = ?, due_at = null"
            db.execute(f"{connect} where id = ?", now, id)
            _audit(db, "connect", account, "done")
        done = "id = ? and user_id = ? and state = 'connected'"
        return next(iter(_select(db, done, id, user)), None)

    @read_only
    def connected(self, user: str, key_ids: Sequence[str]) -> list[Account]:
        """A person's accounts whose tokens are under one of these keys."""
        readable = (
            "exists (select 1 from account_secrets where account = accounts.id"
            f" and kind = 'tokens' and key_id in ({marks(key_ids)}))"
        )
        condition = f"user_id = ? and state = 'connected' and {readable}"
        return _select(self.db, condition, user, *key_ids)

    @read_only
    def is_connected(self, id: str) -> bool:
        return bool(_select(self.db, "id = ? and state = 'connected'", id))

    @transaction_on(LOCK)
    def note_wanted_scopes(self, id: str, scopes: Sequence[str]) -> None:
        self.db.execute("update accounts set wanted_scopes = ? where id = ?", " ".join(scopes), id)

    @transaction_on(LOCK)
    def retire(self, /, why: str, **columns: str) -> list[Account]:
        condition = " and ".join(f"{name} = ?" for name in columns)
        return retire(self.db, why, condition, *columns.values())

    @transaction_on(LOCK)
    def abandon(self, id: str) -> None:
        retire(self.db, "abandoned", "id = ? and state <> 'connected'", id)

    @read_only
    def users(self) -> list[str]:
        return self.db.column("select distinct user_id from accounts where state = 'connected'")

    @read_only
    def servers(self) -> list[tuple[str, str]]:
        """The labels and URLs that accounts are for."""
        rows = self.db.rows("select distinct server, url from accounts where state <> 'revoking'")
        return [(row["server"], row["url"]) for row in rows]

    @read_only
    def next_due(self) -> float | None:
        due_at: float | None = self.db.value("select min(due_at) from accounts")
        return due_at

    @read_only
    def has_any(self) -> bool:
        return bool(self.db.value("select 1 from accounts limit 1"))

    @read_only
    def count(self, state: str) -> int:
        return int(self.db.value("select count(*) from accounts where state = ?", state))

    @transaction_on(LOCK)
    def lease_due(self, by: float, limit: int) -> list[Account]:
        """Take some accounts to revoke, which other replicas then leave alone for a while."""
        retire(self.db, "lapsed", "due_at <= ?", by)
        due = "state = 'revoking' and due_at <= ? order by due_at limit ?"
        accounts = _select(self.db, due, by, limit)
        for account in accounts:
            self._postpone(account.id, LEASE_SECONDS)
        return accounts

    @transaction_on(LOCK)
    def postpone(self, id: str, seconds: float) -> None:
        self._postpone(id, seconds)

    def _postpone(self, id: str, seconds: float) -> None:
        self.db.defer("update accounts set due_at = ? where id = ?", time.time() + seconds, id)
