"""Opens, locks or examines the database that a path or a URL names."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from grokdesk.db.database import Database
from grokdesk.db.migrations import MIGRATIONS
from grokdesk.db.sqlite import Sqlite
from grokdesk.errors import SetupError
from grokdesk.extras import needs_extra

if TYPE_CHECKING:
    from grokdesk.db.postgres import Postgres


def is_postgres(location: str) -> bool:
    if location.startswith(("postgresql://", "postgres://")):
        return True
    if "://" in location or "password=" in location:  # as a path, it would be shown in messages
        raise SetupError("The database must be the path of a SQLite file or a postgresql:// URL.")
    return False


def database_at(location: str) -> Database:
    return postgres_at(location) if is_postgres(location) else Sqlite(location)


def postgres_at(url: str) -> "Postgres":
    if not find_spec("psycopg"):
        raise SetupError(needs_extra("PostgreSQL", "postgres"))
    from grokdesk.db.postgres import Postgres

    return Postgres(url)


@contextmanager
def exclusive_lock(location: str) -> Iterator[None]:
    """Hold a lock that the system frees when the process ends, however it ends."""
    if is_postgres(location):  # any number may share it
        yield
        return
    database = Path(os.path.realpath(location))
    with ExitStack() as stack:
        try:
            # A file of its own: closing a second handle on the database would drop SQLite's locks.
            lock = os.open(f"{database}.lock", os.O_RDWR | os.O_CREAT, 0o600)
            stack.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(
                f"Another Grokdesk is already running on {database}. "
                "Stop it first, or give this one its own GROKDESK_DATABASE."
            ) from None
        except OSError as error:
            raise SetupError(f"Cannot open the database {database}: {error}") from error
        yield


PROBE_SECONDS = 2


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
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", PROBE_SECONDS, uri=True)) as db:
            db.execute("select count(*) from sqlite_master").fetchone()
            (version,) = db.execute("pragma user_version").fetchone()
    except sqlite3.Error as error:
        raise SetupError(
            f"Cannot open {path}: {error}. Restore a backup, or change GROKDESK_DATABASE."
        ) from None
    if version > len(MIGRATIONS):
        raise SetupError(f"{path} is from a newer Grokdesk. Upgrade, or restore a backup.")
    return f"{path} opens and is writable"
