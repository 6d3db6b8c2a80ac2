"""Puts each change of the manifest in the audit log, as written: `${NAME}` is not expanded."""

import asyncio

import structlog

from grokdesk.config.changes import flatten
from grokdesk.errors import StoreUnavailable
from grokdesk.records import Json
from grokdesk.services import Services

log = structlog.get_logger()


async def audit_manifest(services: Services) -> None:
    file = services.manifest_file
    versions: asyncio.Queue[tuple[Json, str]] = asyncio.Queue()
    versions.put_nowait((file.raw, ""))  # it may have been edited while the bot was down
    file.on_change.append(lambda _, new, by: versions.put_nowait((new, by)))
    while True:
        raw, by = await versions.get()
        try:
            await services.store.audit.note_manifest(
                dict(flatten(raw, services.redact)), by or "file"
            )
        except StoreUnavailable as outage:
            log.error("manifest change not audited until the next one", reason=str(outage))
