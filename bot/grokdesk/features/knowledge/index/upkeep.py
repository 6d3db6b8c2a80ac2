"""Background tasks that apply the index's age limit, and clear the file of what was deleted."""

import asyncio
import time
from collections import deque
from functools import partial

from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.settings import DAY_SECONDS, knowledge_settings

EXPIRY_SECONDS = 60
SCRUB_SECONDS = 5
SCRUB_REST = 20  # times as long as the last scrub took, since each one reads the whole file


async def expire_messages(db: Database, manifest_file: ManifestFile) -> None:
    """Delete messages past the age limit. A clock that jumps forward is believed after a day."""
    offsets = deque[float](maxlen=DAY_SECONDS // EXPIRY_SECONDS)
    while True:
        offsets.append(time.time() - time.monotonic())
        settings = knowledge_settings(manifest_file.current)
        if settings.is_on or settings.slack.max_age_days:
            await Index(db).expire(settings.slack.oldest(time.monotonic() + min(offsets)))
        await asyncio.sleep(EXPIRY_SECONDS)


async def scrub_soon(db: Database, manifest_file: ManifestFile) -> None:
    """Clear deleted words from SQLite's files, without waiting for the hourly scrub."""
    pending = partial(db.value, "select 1 from unscrubbed limit 1")
    while True:
        await asyncio.sleep(SCRUB_SECONDS)
        if knowledge_settings(manifest_file.current).is_on and await db.read(pending):
            started = time.monotonic()
            await db.scrub()
            await asyncio.sleep(SCRUB_REST * (time.monotonic() - started))
