"""Background tasks that remove old data, by each table's own `expire` rule, here and at xAI."""

import asyncio
import time
from collections import deque
from functools import partial

from grokdesk.config import Manifest, ManifestFile
from grokdesk.db.database import Database
from grokdesk.db.schema import OlderThan, Table, declared_tables
from grokdesk.ports import Model
from grokdesk.privacy.erasure import Eraser, delete_pending_responses

RETENTION_SECONDS = 3600
DELETION_SECONDS = 60
DAY_SECONDS = 86_400


async def remove_old_data(db: Database, manifest_file: ManifestFile) -> None:
    """Apply retention hourly. A forward jump of the clock counts only once it has lasted a day."""
    offsets = deque[float](maxlen=DAY_SECONDS // 3600 + 1)
    while True:
        offsets.append(time.time() - time.monotonic())
        await apply_retention(db, manifest_file.current, time.monotonic() + min(offsets))
        await asyncio.sleep(RETENTION_SECONDS)


async def delete_at_xai(db: Database, model: Model) -> None:
    """Finish what erasures have left undone, here and at xAI."""
    while True:
        await Eraser(db).resume()
        await delete_pending_responses(db, model)
        await asyncio.sleep(DELETION_SECONDS)


async def apply_retention(db: Database, manifest: Manifest, now: float | None = None) -> None:
    for table in declared_tables():
        if days := getattr(manifest, table.retention):
            await expire(db, table, (now or time.time()) - days * DAY_SECONDS)
    await Eraser(db).sweep()
    await db.scrub()


async def expire(db: Database, table: Table, before: float) -> int:
    """Remove what a table's rule finds older than a time, in short transactions, and count it."""
    rule, total = table.expire, 0
    if isinstance(rule, OlderThan):
        remove = partial(rule.delete, db, table.name, before)
    elif callable(rule):
        remove = partial(rule, db, before)
    else:
        return 0

    def remove_batch() -> int:
        if count := remove():
            db.request_scrub()
        return count

    locks: list[str] | None = [] if isinstance(rule, OlderThan) else None  # one atomic statement
    while removed := await db.run(remove_batch, locks):
        total += removed
    return total
