"""Puts each change of the manifest in the audit log, as written: `${NAME}` is not expanded."""

import asyncio

import structlog

from grokdesk.config import ManifestFile
from grokdesk.config.changes import flatten
from grokdesk.db.database import Database
from grokdesk.errors import StoreUnavailable
from grokdesk.privacy.audit import Audit
from grokdesk.records import Json

log = structlog.get_logger()


async def audit_manifest(file: ManifestFile, db: Database) -> None:
    versions: asyncio.Queue[tuple[Json, str]] = asyncio.Queue()
    versions.put_nowait((file.raw, ""))  # it may have been edited while the bot was down
    file.on_change.append(lambda _, new, by: versions.put_nowait((new, by)))
    while True:
        raw, by = await versions.get()
        try:
            await Audit(db).note_manifest(dict(flatten(raw, file.secrets.redact)), by or "file")
        except StoreUnavailable as outage:
            log.error("manifest change not audited until the next one", reason=str(outage))
