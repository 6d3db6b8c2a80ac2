"""Each database's tables as text for the model, read in the background and cached."""

import asyncio
import time
from dataclasses import dataclass, field
from itertools import groupby

from grokdesk import ActionError

from ._postgres import Postgres
from ._sqlite import Sqlite

CACHE_SECONDS = 300
RETRY_SECONDS = 20
WAIT_SECONDS = 1
READ_SECONDS = 15
MAX_CHARACTERS = 20_000


@dataclass
class _Schema:
    text: str = "Its tables cannot be listed just now. A query will say why."
    expires_at: float = 0
    wait_until: float = 0
    reading: set[asyncio.Task[None]] = field(default_factory=set)


_schemas: dict[Sqlite | Postgres, _Schema] = {}


async def schema_of(database: Sqlite | Postgres) -> str:
    schema, now = _schemas.setdefault(database, _Schema()), time.monotonic()
    if now >= schema.expires_at:
        # Only the first reading is waited for, and briefly: the database may be down.
        schema.wait_until = schema.wait_until or now + WAIT_SECONDS
        schema.expires_at = now + RETRY_SECONDS
        task = asyncio.create_task(_read(database, schema))
        schema.reading.add(task)
        task.add_done_callback(schema.reading.discard)
    if schema.reading and now < schema.wait_until:
        await asyncio.wait(schema.reading, timeout=schema.wait_until - now)
    return schema.text


async def _read(database: Sqlite | Postgres, schema: _Schema) -> None:
    try:
        columns = await asyncio.wait_for(database.columns(), READ_SECONDS)
    except (ActionError, TimeoutError):
        return
    text = "\n".join(
        f"{table}({', '.join(f'{name} {kind}'.strip() for _, name, kind in group)})"
        for table, group in groupby(columns, key=lambda column: column[0])
    )
    if len(text) > MAX_CHARACTERS:
        text = text[:MAX_CHARACTERS].rpartition("\n")[0] + "\nMore tables were left out."
    schema.text, schema.expires_at = text, time.monotonic() + CACHE_SECONDS
