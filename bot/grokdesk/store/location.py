"""Which kind of database a path or a URL names."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from grokdesk.errors import SetupError
from grokdesk.extras import needs_extra
from grokdesk.store.database import Database
from grokdesk.store.sqlite import Sqlite

if TYPE_CHECKING:
    from grokdesk.store.postgres import Postgres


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
    from grokdesk.store.postgres import Postgres

    return Postgres(url)
