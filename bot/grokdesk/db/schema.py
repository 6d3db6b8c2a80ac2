"""What a `tables.py` declares, and how all of them are found.

    MIGRATIONS = [Migration("initial", "create table notes (user_id text, created_at real)")]
    TABLES = [Table("notes", erase=By(user="user_id"), expire=OlderThan("created_at"))]

Every folder under `features/` is searched, whether or not the app lists it, so that a feature's
data is still migrated, moved and erased while the feature is off.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Literal

from grokdesk.db.database import Database
from grokdesk.discovery import feature_modules
from grokdesk.records import ThreadRef

# Migrations run in this order, then the features'. Erasure and expiry run in the reverse order.
CORE_PACKAGES = ("db", "runtime", "privacy", "slack", "budget", "agent")
EXPIRY_BATCH = 50  # rows in one transaction, so that the bot is never kept waiting

Dialect = Literal["sqlite", "postgres"]
Step = str | Mapping[Dialect, str] | Callable[[Database], None]


class Migration:
    """Steps that run once. Never edit a released migration: add another after it.

    A step is one SQL statement as SQLite spells it (column types are translated for PostgreSQL),
    a statement for each dialect, or a function.
    """

    def __init__(self, name: str, *steps: Step, in_format_1: bool = False) -> None:
        self.name = name
        self.steps = steps
        self.in_format_1 = in_format_1  # 0.1.0 ran it, unnamed. Never set it on a new one


@dataclass(frozen=True, kw_only=True)
class Erasure:
    """What to erase: a person's content, a thread's, one person's in one thread, or one turn."""

    user: str = ""
    place: ThreadRef | None = None
    turn: str = ""  # a deleted question, which `user` asked in `place`
    order: str  # the key of the request that asked for it
    by_admin: bool = False
    # Rules add the threads that they changed, whose summaries and copies at xAI are then dropped.
    threads: set[str] = field(default_factory=set)

    def where(self, *, user: str = "", thread: str = "") -> tuple[str, list[str]]:
        """An SQL condition and its values, given the columns that name the person and thread.

        It matches nothing if the erasure is narrowed by a column that the table lacks.
        """
        pairs = ((user, self.user), (thread, self.place))
        wanted = {column: str(value) for column, value in pairs if value}
        if "" in wanted:
            return "1 = 0", []
        return " and ".join(f"{column} = ?" for column in wanted), list(wanted.values())


@dataclass(frozen=True, kw_only=True)
class By:
    """Erase by deleting rows. These name the columns for a user id, `str(ThreadRef)` and a turn."""

    user: str = ""
    thread: str = ""
    turn: str = ""

    def delete(self, db: Database, table: str, erasure: Erasure) -> None:
        if not erasure.turn:
            condition, values = erasure.where(user=self.user, thread=self.thread)
        elif self.turn:
            condition, values = f"{self.turn} = ?", [erasure.turn]
        else:
            return
        rows = f"{table} where {condition}"
        if self.thread:
            erasure.threads.update(db.column(f"select distinct {self.thread} from {rows}", *values))
        if db.execute(f"delete from {rows}", *values):
            db.request_scrub()


@dataclass(frozen=True)
class OlderThan:
    """Expire by deleting the rows whose `column`, a Unix time, is past the retention period."""

    column: str
    only_if: str = "1 = 1"  # a further SQL condition

    def delete(self, db: Database, table: str, before: float) -> int:
        old = f"{table} where {self.column} < ? and {self.only_if}"
        batch = f"{self.column} in (select {self.column} from {old} limit {EXPIRY_BATCH})"
        return db.execute(f"delete from {old} and {batch}", before, before)


@dataclass(frozen=True)
class Kept:
    """The rows stay, for this reason."""

    why: str


@dataclass(frozen=True)
class With:
    """Another table's rule deals with these rows too."""

    table: str


@dataclass(frozen=True)
class Table:
    """How a table is erased, and when it expires.

    A rule may be a function, which runs in a transaction. One for `expire` is given the cut-off
    time, removes a small batch and returns its size; it is called until that is 0.
    """

    name: str
    erase: By | Kept | With | Callable[[Database, Erasure], None]
    expire: OlderThan | Kept | With | Callable[[Database, float], int]
    retention: str = "retention_days"  # the manifest's setting for `expire`

    @classmethod
    def kept(cls, name: str, why: str) -> "Table":
        """A table that is neither erased nor expired."""
        return cls(name, Kept(why), Kept(why))


@dataclass(frozen=True)
class Owner:
    """What one package or feature declares in its `tables.py`."""

    name: str
    migrations: Sequence[Migration]
    tables: Sequence[Table]
    audit_kinds: Sequence[str]  # of the entries that it writes to the audit log


@cache
def owners() -> list[Owner]:
    """The core's declarations, then each feature's."""
    core = [import_module(f"grokdesk.{name}.tables") for name in CORE_PACKAGES]
    return [
        Owner(
            module.__name__.removeprefix("grokdesk.").removesuffix(".tables"),
            module.MIGRATIONS,
            module.TABLES,
            getattr(module, "AUDIT_KINDS", ()),
        )
        for module in core + feature_modules("tables")
    ]


def declared_tables() -> list[Table]:
    """Every table, in the order in which erasure and expiry visit them."""
    return [table for owner in reversed(owners()) for table in owner.tables]
