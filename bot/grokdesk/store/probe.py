"""Looks at a database without creating it, migrating it or taking its write lock."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from grokdesk.errors import SetupError
from grokdesk.store.location import is_postgres, postgres_at
from grokdesk.store.migrations import MIGRATIONS

PATIENCE_SECONDS = 2


def examine(location: str) -> str:
    """Say how the database stands, or raise SetupError if the bot could not use it."""
    if is_postgres(location):
        return postgres_at(location).examine()
    path = Path(os.path.realpath(location))
    if not os.access(path.parent, os.W_OK | os.X_OK):
        raise SetupError(
            f"The folder {path.parent} is missing or not writable. "
            "Create it for the bot's user, or change GROKDESK_DATABASE."
        )
    for file in (Path(f"{path}{end}") for end in ("", "-wal", "-shm", ".lock")):
        if file.exists() and not os.access(file, os.R_OK | os.W_OK):
            raise SetupError(f"{file} is not writable. Give it to the bot's user, with mode 600.")
    if not path.exists():
        return f"{path} will be created at the first start"
    try:
        # A read-only connection would leave its -wal and -shm files behind.
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", PATIENCE_SECONDS, uri=True)) as db:
            db.execute("select count(*) from sqlite_master").fetchone()
            (version,) = db.execute("pragma user_version").fetchone()
    except sqlite3.Error as error:
        raise SetupError(
            f"Cannot open {path}: {error}. Restore a backup, or change GROKDESK_DATABASE."
        ) from None
    if version > len(MIGRATIONS):
        raise SetupError(f"{path} is from a newer Grokdesk. Upgrade, or restore a backup.")
    return f"{path} opens and is writable"
