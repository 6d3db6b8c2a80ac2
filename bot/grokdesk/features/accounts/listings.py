"""Stores which tools each account was last offered. Identical listings are kept once."""

import time
from typing import NamedTuple

from grokdesk import text
from grokdesk.db.database import Database, Repository, read_only, transaction_on
from grokdesk.db.schema import Erasure, Migration, Table, With
from grokdesk.features.accounts.store import Account

LOCK = "account_tools"
IS_CONNECTED = "exists (select 1 from accounts where id = {} and state = 'connected')"


class Listing(NamedTuple):
    digest: str
    listed_at: float


class Listings(Repository):
    @read_only
    def of(self, user: str) -> dict[str, Listing]:
        """A person's listings, by account id."""
        rows = self.db.rows("select * from account_tools where user_id = ?", user)
        return {row["account"]: Listing(row["digest"], row["listed_at"]) for row in rows}

    @read_only
    def tools(self, digest: str) -> str:
        """A listing's tools, as JSON."""
        return self.db.value("select tools from tool_listings where digest = ?", digest) or "[]"

    @transaction_on(LOCK)
    def save(self, account: Account, tools: str) -> None:
        if not self.db.value(f"select {IS_CONNECTED.format('?')}", account.id):
            return
        digest = text.digest(tools)
        self.db.defer_insert("tool_listings", digest=digest, tools=tools)
        self.db.execute(
            """insert into account_tools (account, user_id, digest, listed_at) values (?, ?, ?, ?)
               on conflict (account) do update
               set digest = excluded.digest, listed_at = excluded.listed_at""",
            *(account.id, account.user, digest, time.time()),
        )


def _drop_unused(db: Database) -> int:
    return db.execute(
        """delete from tool_listings where not exists (
            select 1 from account_tools where account_tools.digest = tool_listings.digest)"""
    )


def _erase(db: Database, erasure: Erasure) -> None:
    if erasure.user and not erasure.place:
        db.lock(LOCK)
        if db.execute("delete from account_tools where user_id = ?", erasure.user):
            _drop_unused(db)
            db.request_scrub()


def _expire(db: Database, _: float) -> int:
    """A listing lasts as long as its account."""
    db.lock(LOCK)
    gone = f"not {IS_CONNECTED.format('account_tools.account')}"
    return db.execute(f"delete from account_tools where {gone}") + _drop_unused(db)


MIGRATIONS = [
    Migration(
        "listings",
        """create table account_tools (
            account text primary key,
            user_id text not null,
            digest text not null,
            listed_at real not null
        )""",
        "create index account_tools_by_user on account_tools (user_id)",
        "create index account_tools_by_digest on account_tools (digest)",
        "create table tool_listings (digest text primary key, tools text not null)",
    )
]

TABLES = [
    Table("account_tools", erase=_erase, expire=_expire),
    Table("tool_listings", erase=With("account_tools"), expire=With("account_tools")),
]
