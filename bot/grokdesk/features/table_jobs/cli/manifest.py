"""The manifest that a batch command obeys: the one that the bot does."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from grokdesk.config import Environment, ManifestFile
from grokdesk.config.file import WATCH_SECONDS
from grokdesk.db.location import is_postgres
from grokdesk.errors import SetupError, StoreUnavailable
from grokdesk.runtime.tasks import in_background
from grokdesk.store import Store, open_store


async def manifest_in_force() -> ManifestFile:
    environment = Environment.load()
    file = ManifestFile.open(environment)
    if is_postgres(environment.grokdesk_database):
        async with open_store(environment.grokdesk_database) as store:
            await _update(file, store)
    return file


@asynccontextmanager
async def following(file: ManifestFile, store: Store) -> AsyncIterator[None]:
    """A job can last a day, and a lowered limit must reach it."""

    async def follow() -> None:
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            with suppress(SetupError, StoreUnavailable):
                await _update(file, store)

    await _update(file, store)
    async with in_background(follow()):
        yield


async def _update(file: ManifestFile, store: Store) -> None:
    """A command only reads the stored manifest: the file in its folder may be anyone's."""
    if stored := await store.manifest.get():
        file.impose(stored)
    else:
        file.refresh()
