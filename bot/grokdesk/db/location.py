"""Opens, locks or examines the database that a path or a URL names."""

import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grokdesk.db.database import Database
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


@asynccontextmanager
async def open_database(location: str) -> AsyncIterator[Database]:
    """Connect, and run any migrations that are pending."""
    db = database_at(location)
    await db.open()
    try:
        yield db
    finally:
        await db.close()


def postgres_at(url: str) -> "Postgres":
    if not find_spec("psycopg"):
        raise SetupError(needs_extra("PostgreSQL", "postgres"))
    from grokdesk.db.postgres import Postgres

    return Postgres(url)


@contextmanager
def exclusive_lock(location: str) -> Iterator[None]:
    """Keep a second bot off a SQLite file. The system frees the lock if the process dies."""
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


async def peek(location: str, sql: str, *values: object) -> list[Any] | None:
    """A query's first column, without creating or migrating anything. None if it cannot run."""
    if not (is_postgres(location) or Path(location).is_file()):  # noqa: ASYNC240
        return None
    with suppress(Exception):  # each driver has its own errors, and `examine` explains them
        db = database_at(location)
        try:
            return await db.read(lambda: db.column(sql, *values))
        finally:
            await db.close()
    return None


def examine(location: str) -> str:
    """Describe the database without changing it, or raise SetupError if it is unusable."""
    return database_at(location).examine()
