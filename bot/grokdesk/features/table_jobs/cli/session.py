"""Opens the manifest, database and xAI client for a batch command. None needs Slack."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from grokdesk import logs
from grokdesk.budget.estimates import current_prices
from grokdesk.cli.shared import existing_store
from grokdesk.config import Environment, ManifestFile
from grokdesk.config.environment import WHERE_TO_GET
from grokdesk.config.file import WATCH_SECONDS
from grokdesk.db.location import is_postgres
from grokdesk.errors import SetupError, StoreUnavailable
from grokdesk.features.table_jobs.jobs import Jobs
from grokdesk.features.table_jobs.submissions import Submitter
from grokdesk.grok.client import Router
from grokdesk.runtime.tasks import in_background
from grokdesk.store import Store, open_store


@dataclass(frozen=True)
class Session:
    jobs: Jobs
    files: Submitter


@asynccontextmanager
async def session(*, new_work: bool = False) -> AsyncIterator[Session]:
    """Only new work may create the database."""
    environment = Environment.load()
    if not environment.xai_api_key:
        raise SetupError(
            f"Set XAI_API_KEY in the environment or in .env: {WHERE_TO_GET['XAI_API_KEY']}"
        )
    file = ManifestFile.open(environment)
    logs.configure(file.secrets.redact)
    logging.getLogger("grokdesk").setLevel(logging.WARNING)

    async with (
        open_store(environment.grokdesk_database) if new_work else existing_store() as store,
        _following_manifest(file, store),
        Router(environment.xai_api_key.get_secret_value(), environment) as model,
        current_prices(model.list_models) as prices,
    ):
        yield Session(
            Jobs(
                store,
                lambda: file.current,
                model,
                model.batches,
                redact=file.secrets.redact,
                prices=prices,
            ),
            Submitter(store, file.current, model.batches, model, prices),
        )


async def load_manifest() -> ManifestFile:
    """The manifest that the bot uses: on PostgreSQL the stored one, or else the file."""
    environment = Environment.load()
    file = ManifestFile.open(environment)
    if is_postgres(environment.grokdesk_database):
        async with open_store(environment.grokdesk_database) as store:
            await _update(file, store)
    return file


@asynccontextmanager
async def _following_manifest(file: ManifestFile, store: Store) -> AsyncIterator[None]:
    """Keep reloading the manifest: a job can last a day, and must obey a lowered limit."""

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
        file.apply_stored(stored)
    else:
        file.refresh()
