"""The database's copy of Slack's people, channels and user groups."""

import re
import time
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from grokdesk.db.database import Repository, marks, read_only, transaction_on

Kind = Literal["people", "channels", "groups"]

CHANGED = "directory"  # the topic on which replicas hear of a change
CHANGE_SECONDS = 300  # outlasts any entry in a replica's memory
LEASE_SECONDS = 15
MAX_IDS = 5000  # in one statement

_LOCK = "directory"


class Entry(NamedTuple):
    id: str
    name: str = ""  # a channel's, or a person's handle, in lower case
    role: str = ""  # a person's: "admin", "member", "guest", or "" for bots and former members
    body: str | None = None  # the record as JSON; None if Slack has to be asked before it is used


class Progress(NamedTuple):
    """How far a list has been read."""

    team: int = 0  # which of an organisation's workspaces
    next_page: str = ""
    pages: int = 0
    started_at: float = 0  # 0 between one reading and the next
    finished_at: float = 0
    last_pages: str = "{}"  # as JSON, for each workspace: where to look for new entries


class DirectoryStore(Repository):
    """An entry's `seen_at` is when Slack was asked, so a slow reply never undoes an event."""

    @read_only
    def channels_named(self, name: str) -> list[str]:
        return self.db.column("select id from directory where kind = 'channels' and name = ?", name)

    @read_only
    def roles(self, users: Sequence[str], since: float) -> dict[str, str]:
        """Return the role of each of these people whose entry can be trusted."""
        roles: dict[str, str] = {}
        for start in range(0, len(users), MAX_IDS):
            some = users[start : start + MAX_IDS]
            rows = self.db.rows(
                "select id, role from directory where kind = 'people' and body is not null"
                f" and seen_at > ? and id in ({marks(some)})",
                since,
                *some,
            )
            roles |= {row["id"]: row["role"] for row in rows}
        return roles

    @read_only
    def possible_namesakes(self, name: str) -> list[Entry]:
        """Return the people who may have this name, and those whose names are not on record."""
        # SQL knows neither JSON's escapes nor the case of other letters.
        piece = max(re.split(r"[^a-z0-9]+", name.lower()), key=len)
        rows = self.db.rows(
            "select id, name, role, body from directory where kind = 'people'"
            " and (body is null or lower(body) like ?) order by seen_at desc",
            f"%{piece}%",
        )
        return [Entry(**row) for row in rows]

    @read_only
    def possible_admins(self, ids: Collection[str], handles: Collection[str]) -> list[Entry]:
        """Return the workspace's admins, and the people with these ids or handles."""
        select = "select id, name, role, body from directory where kind = 'people' and"
        rows = self.db.rows(f"{select} role = 'admin'")
        for column, wanted in ("id", list(ids)), ("name", list(handles)):
            for start in range(0, len(wanted), MAX_IDS):
                some = wanted[start : start + MAX_IDS]
                rows += self.db.rows(f"{select} {column} in ({marks(some)})", *some)
        return sorted({Entry(**row) for row in rows})

    @transaction_on(_LOCK)
    def save(self, kind: Kind, entries: Sequence[Entry], asked_at: float) -> None:
        self._save(kind, entries, asked_at)

    @transaction_on()
    def correct(self, kind: Kind, entry: Entry, asked_at: float) -> None:
        """Update an entry, if there is one: lists and events decide who belongs here."""
        self.db.defer(
            "update directory set name = ?, role = ?, body = ?, seen_at = ?"
            " where kind = ? and id = ? and seen_at <= ?",
            *(*entry[1:], asked_at, kind, entry.id, asked_at),
        )

    @transaction_on(_LOCK)
    def note_change(self, kind: Kind, entry: Entry, *, is_new: bool = False) -> bool:
        """Record an event, and tell the replicas. False means that it changed nothing.

        Events can arrive late or out of order, so one never grants a right: it only has Slack
        asked again.
        """
        key, now = (kind, entry.id), time.time()
        found = self.db.rows("select body from directory where kind = ? and id = ?", *key)
        if entry.body and (found == [{"body": entry.body}] or (is_new and not found)):
            self._save(kind, [entry], now)
            return not found
        self.db.defer(
            "insert into directory (kind, id, name, role, seen_at) values (?, ?, ?, ?, ?)"
            " on conflict (kind, id) do update set body = null, role = excluded.role,"
            " name = coalesce(nullif(excluded.name, ''), directory.name),"
            " seen_at = excluded.seen_at",
            *(*key, entry.name, entry.role, now),
        )
        self._announce(entry.id)
        return True

    @transaction_on(_LOCK)
    def announce(self, id: str) -> None:
        """Have every replica forget something that is kept only in memory."""
        self._announce(id)

    @read_only
    def recent_changes(self) -> set[tuple[str, float]]:
        rows = self.db.rows("select id, at from directory_changes")
        return {(row["id"], row["at"]) for row in rows}

    @read_only
    def progress(self, kind: Kind) -> Progress:
        return self._progress(kind)

    @transaction_on(_LOCK)
    def lease(self, kind: Kind, replica: str) -> bool:
        """Take or renew the right to read a list, unless another replica has it."""
        now = time.time()
        return bool(
            self.db.execute(
                "insert into directory_lists (kind, replica, leased_at) values (?, ?, ?)"
                " on conflict (kind) do update"
                " set replica = excluded.replica, leased_at = excluded.leased_at"
                " where directory_lists.replica = excluded.replica"
                " or directory_lists.leased_at not between ? and ?",
                *(kind, replica, now, now - LEASE_SECONDS, now + LEASE_SECONDS),
            )
        )

    @transaction_on(_LOCK)
    def release(self, kind: Kind, replica: str) -> None:
        sql = "update directory_lists set leased_at = 0 where kind = ? and replica = ?"
        self.db.defer(sql, kind, replica)

    @transaction_on(_LOCK)
    def save_page(
        self, kind: Kind, entries: Sequence[Entry], asked_at: float, old: Progress, new: Progress
    ) -> None:
        """Save a page with the place reached. After the last, drop what Slack no longer lists."""
        if self._progress(kind) != old:  # another replica took over meanwhile
            return
        self._save(kind, entries, asked_at)
        columns = ", ".join(f"{name} = ?" for name in Progress._fields)
        self.db.defer(f"update directory_lists set {columns} where kind = ?", *new, kind)
        if new.finished_at != old.finished_at:
            began = old.started_at or asked_at
            self.db.defer("delete from directory where kind = ? and seen_at < ?", kind, began)

    @read_only
    def dm(self, user: str) -> str | None:
        channel = self.db.value("select channel from direct_messages where user_id = ?", user)
        return str(channel) if channel else None

    @transaction_on()
    def save_dm(self, user: str, channel: str) -> None:
        self.db.defer_insert("direct_messages", user_id=user, channel=channel)

    def _announce(self, id: str) -> None:
        if self.db.is_shared:
            now = time.time()
            self.db.defer("delete from directory_changes where at < ?", now - CHANGE_SECONDS)
            self.db.defer("insert into directory_changes (id, at) values (?, ?)", id, now)
            self.db.notify(CHANGED)

    def _progress(self, kind: Kind) -> Progress:
        columns = ", ".join(Progress._fields)
        rows = self.db.rows(f"select {columns} from directory_lists where kind = ?", kind)
        return Progress(**rows[0]) if rows else Progress()

    def _save(self, kind: Kind, entries: Sequence[Entry], asked_at: float) -> None:
        if not (unique := {entry.id: entry for entry in entries}.values()):
            return
        # An entry from the future was written under a wrong clock, and would never be replaced.
        self.db.defer(
            "insert into directory (kind, id, name, role, body, seen_at) values "
            + ", ".join(["(?, ?, ?, ?, ?, ?)"] * len(unique))
            + " on conflict (kind, id) do update set name = excluded.name, role = excluded.role,"
            " body = excluded.body, seen_at = excluded.seen_at"
            " where directory.seen_at <= excluded.seen_at or directory.seen_at > ?",
            *(value for entry in unique for value in (kind, *entry, asked_at)),
            time.time() + CHANGE_SECONDS,
        )
