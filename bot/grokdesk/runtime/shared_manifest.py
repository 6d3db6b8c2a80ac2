"""Keeps a replica's manifest the same as the one in the shared store."""

import asyncio
import hashlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import structlog

from grokdesk.config import ManifestFile
from grokdesk.config.changes import flatten
from grokdesk.config.file import WATCH_SECONDS
from grokdesk.db.database import Database
from grokdesk.errors import SetupError, StoreUnavailable
from grokdesk.records import Json
from grokdesk.runtime.stored_manifest import Seed, StoredManifest

log = structlog.get_logger()


class SharedManifest:
    """Saves the file's edits and admins' switches to the database, and applies what is there."""

    def __init__(
        self, file: ManifestFile, db: Database, audit: Callable[[Json, str], None]
    ) -> None:
        self._file = file
        self._stored = StoredManifest(db)
        self._audit = audit  # given the settings and who changed them, in the same transaction
        self._offered: Seed | None = None
        self._lock = asyncio.Lock()

    async def sync(self) -> None:
        """Merge in the file and apply the result. Raises SetupError if either is invalid."""
        async with self._lock:
            self._file.refresh()
            raw = None
            # The file may be read again during a wait, and that edit must not be undone here.
            while raw is None or self._seed() != self._offered:
                await self._offer(self._seed())
                raw = await self._stored.get()
            self._file.apply_stored(raw)

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            await self._catch_up()

    async def set(self, path: tuple[str, ...], value: Any, *, by: str) -> None:
        await self._catch_up()
        self._file.require_valid()
        await self._stored.set(path, value, by, self._accept)
        await self._catch_up()

    async def _catch_up(self) -> None:
        known = self._file.problem
        try:
            await self.sync()
        except StoreUnavailable:
            pass
        except SetupError as error:
            self._file.problem = known
            self._file.reject_edit(error)
            with suppress(SetupError, StoreUnavailable):  # the others' switches still apply
                self._file.apply_stored(await self._stored.get() or self._file.raw)

    async def _offer(self, seed: Seed) -> None:
        if seed == self._offered:
            return
        # The shipped manifest only stands in for a missing file: it is nobody's edit.
        is_idle = self._file.is_default and await self._stored.get() is not None
        if not (is_idle or await self._stored.merge(seed, self._offered, self._accept)):
            log.warning("the manifest file is an earlier version, so the stored one stays")
        self._offered = seed

    def _seed(self) -> Seed:
        return Seed(self._file.written, hashlib.sha256(self._file.content).hexdigest())

    def _accept(self, raw: Json, by: str) -> None:
        self._file.validate(raw)
        self._audit(dict(flatten(raw, self._file.secrets.redact)), by)
