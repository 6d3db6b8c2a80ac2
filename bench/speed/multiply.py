"""Fills a database with copies of the one real turn in it, each in a thread of its own."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from grokdesk.budget.tables import FILL_SUMS

# Each table that a turn writes, and which of its rows are that turn's own.
TABLES = {
    "requests": "true",
    "threads": "true",
    "items": "true",
    "posts": "true",
    "spend": "true",
    "responses": "true",
    "totals": "scope like 'turn:%'",
}


def multiply(path: Path, turns: int) -> None:
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript("pragma journal_mode = off; pragma synchronous = off")
        (place,) = db.execute("select place from threads").fetchone()
        (ts,) = (part for part in place.replace("/", ":").split(":") if "." in part)
        db.execute("begin")
        copy_turn(db, ts, turns - 1, TABLES)
        for statement in ("delete from spend_sums", *FILL_SUMS):
            db.execute(statement)
        db.execute("commit")
        (stored,) = db.execute("select count(*) from items where role = 'assistant'").fetchone()
    if stored != turns:
        raise RuntimeError(f"The database holds {stored} turns, not {turns}.")
    with path.open("rb") as file:
        os.fsync(file.fileno())  # or the measurement would compete with the writing


def copy_turn(db: sqlite3.Connection, ts: str, count: int, tables: dict[str, str]) -> None:
    """Copy the rows that `tables` selects, which are those of the thread `ts`."""
    db.execute("create temp table copies (ts text, prefix text)")
    # Older than the real turn, with random ids spread evenly over their range.
    rows = (
        (f"{float(ts) - count + n:.6f}", f"{(n + 1) * 2**32 // (count + 1):08x}")
        for n in range(count)
    )
    db.executemany("insert into copies values (?, ?)", rows)
    for table, own in tables.items():
        _copy(db, table, own, ts)


def _copy(db: sqlite3.Connection, table: str, own: str, ts: str) -> None:
    db.execute(f"create temp table real_{table} as select * from {table} where {own}")
    described = db.execute("select name, type, pk from pragma_table_info(?)", [table]).fetchall()
    values = {
        name: _varied(name) if kind == "TEXT" else f"turn.{name}"
        for name, kind, is_key in described
        if not (is_key and kind == "INTEGER")
    }
    db.execute(
        f"""insert into {table} ({", ".join(values)}) select {", ".join(values.values())}
            from copies cross join real_{table} as turn""",
        {"ts": ts},
    )


def _varied(column: str) -> str:
    """The real turn's text with the copy's thread in it. A random id gets the copy's prefix."""
    moved = f"replace(turn.{column}, :ts, copies.ts)"
    if column not in ("id", "key"):
        return moved
    return f"iif(instr(turn.{column}, :ts), {moved}, copies.prefix || substr(turn.{column}, 9))"
