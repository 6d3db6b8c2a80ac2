"""What the commands that work on the database have in common."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from grokdesk.errors import SetupError

if TYPE_CHECKING:
    from grokdesk.db.database import Database


def existing_location() -> str:
    """The configured database. A path that names no file is a mistake, so none is created."""
    from grokdesk.config import Environment
    from grokdesk.db.location import is_postgres

    location = Environment.load().grokdesk_database
    if not (is_postgres(location) or Path(location).is_file()):
        raise SetupError(
            f"There is no database at {location}. The bot makes it when it first starts. "
            "If it has, run this in its folder, or set GROKDESK_DATABASE."
        )
    return location


@asynccontextmanager
async def existing_database() -> AsyncIterator["Database"]:
    """The configured database, whether or not the bot is running."""
    from grokdesk.db.location import open_database

    async with open_database(existing_location()) as db:
        yield db
