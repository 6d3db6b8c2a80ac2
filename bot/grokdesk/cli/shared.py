"""What the commands that work on the database have in common."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from grokdesk.errors import SetupError

if TYPE_CHECKING:
    from grokdesk.store import Store


@asynccontextmanager
async def existing_store() -> AsyncIterator["Store"]:
    """The configured database, whether or not the bot is running. No file is created here."""
    from grokdesk.config import Environment
    from grokdesk.store import open_store
    from grokdesk.store.location import is_postgres

    location = Environment.load().grokdesk_database
    if not (is_postgres(location) or Path(location).is_file()):  # noqa: ASYNC240
        raise SetupError(
            f"There is no database at {location}. Run this in the bot's folder, "
            "or set GROKDESK_DATABASE."
        )
    async with open_store(location) as store:
        yield store
