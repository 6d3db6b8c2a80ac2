"""The tables of accounts."""

import time

from grokdesk.db.database import Database
from grokdesk.db.schema import Erasure, Kept, Migration, OlderThan, Table, With
from grokdesk.features.accounts import listings, signin_tables
from grokdesk.features.accounts.store import retire


def _erase(db: Database, erasure: Erasure) -> None:
    if erasure.user and not erasure.place:
        retire(db, "forgotten", "user_id = ?", erasure.user)


def _expire_secrets(db: Database, _: float) -> int:
    return OlderThan("expires_at").delete(db, "account_secrets", time.time())


MIGRATIONS = [
    Migration(
        "initial",
        """create table accounts (
            id text primary key,
            user_id text not null default '',
            server text not null default '',
            url text not null,
            state text not null,
            state_hash text not null default '',  -- of OAuth's `state`, to know the callback
            changed_at real not null,
            due_at real,
            wanted_scopes text not null default ''
        )""",
        "create index accounts_by_user on accounts (user_id)",
        "create index accounts_by_state_hash on accounts (state_hash)",
        "create index accounts_by_due_at on accounts (due_at)",
        """create table account_secrets (
            key text primary key,
            account text not null,
            kind text not null,
            key_id text not null,
            body text not null,  -- encrypted
            expires_at real
        )""",
        "create index account_secrets_by_account on account_secrets (account)",
    ),
    *signin_tables.MIGRATIONS,
    *listings.MIGRATIONS,
]

TABLES = [
    Table("accounts", erase=_erase, expire=Kept("A row goes once its tokens are revoked.")),
    Table("account_secrets", erase=With("accounts"), expire=_expire_secrets),
    *signin_tables.TABLES,
    *listings.TABLES,
]

AUDIT_KINDS = ["connect", "disconnect"]
