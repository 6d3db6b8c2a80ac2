"""Runs the sync of documents in the background, in one process at a time."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

import structlog

from grokdesk.agent.store.claims import Claims
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import StoreUnavailable
from grokdesk.features.knowledge.documents.sync import DocumentSync
from grokdesk.features.knowledge.index.store import Index
from grokdesk.records import Json
from grokdesk.runtime.leases import LeaseLost, run_while_leased

T = TypeVar("T")

LEASE = "knowledge:documents"
LEASE_SECONDS = 15  # how long a crashed process keeps the others out
RETRY_SECONDS = 0.5
MIN_PAUSE_SECONDS = 5.0
MAX_PAUSE_SECONDS = 600.0
PAUSE_FACTOR = 100  # looking for changes takes at most 1% of the time

log = structlog.get_logger()


async def watch_documents(db: Database, manifest_file: ManifestFile) -> None:
    """Sync until cancelled. With no sources it drops what earlier ones left, and sleeps."""
    documents, edited = DocumentSync(Index(db), manifest_file), asyncio.Event()

    def on_change(old: Json, new: Json, by: str) -> None:
        if old.get("knowledge") != new.get("knowledge"):
            edited.set()

    manifest_file.on_change.append(on_change)
    try:
        while True:
            edited.clear()
            # An edit interrupts a long sync, since it may take a folder away.
            work = asyncio.create_task(_keep_in_step(db, documents))
            edit = asyncio.create_task(edited.wait())
            try:
                await asyncio.wait([work, edit], return_when=asyncio.FIRST_COMPLETED)
                if work.done():
                    work.result()
                    await edit
            finally:
                work.cancel()
                edit.cancel()
                await asyncio.gather(work, edit, return_exceptions=True)
    finally:
        manifest_file.on_change.remove(on_change)


async def exclusively(
    db: Database,
    work: Callable[[], Coroutine[Any, Any, T]],
    on_wait: Callable[[], None] = lambda: None,
) -> T:
    """Do the work once no other process is syncing. It starts over if the lease is lost."""
    claims, holder = Claims(db), uuid4().hex
    take = partial(claims.take, LEASE, holder, LEASE_SECONDS)
    try:
        while True:
            while not await take():
                on_wait()
                await asyncio.sleep(RETRY_SECONDS)
            with suppress(LeaseLost):
                return await run_while_leased(work(), take, every=LEASE_SECONDS / 3)
    finally:
        with suppress(StoreUnavailable):  # it lapses anyway
            await claims.release(LEASE, holder)


async def _keep_in_step(db: Database, documents: DocumentSync) -> None:
    while True:
        start = time.monotonic()
        is_behind = await documents.is_behind()
        pause = (time.monotonic() - start) * PAUSE_FACTOR
        if is_behind:
            for name, outcome in (await exclusively(db, documents.sync)).items():
                if outcome.lost_folder:
                    log.warning("a source's folder is missing or cannot be read", source=name)
        if not documents.sources:
            return
        await asyncio.sleep(min(max(pause, MIN_PAUSE_SECONDS), MAX_PAUSE_SECONDS))
