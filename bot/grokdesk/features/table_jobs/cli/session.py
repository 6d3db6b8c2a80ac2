"""Opens the manifest, database and xAI client for a batch command. None needs Slack."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from grokdesk import logs
from grokdesk.agent.model import ModelRequests
from grokdesk.budget.estimates import current_prices
from grokdesk.budget.meters import Budget
from grokdesk.cli.shared import existing_database
from grokdesk.config import Environment, ManifestFile
from grokdesk.config.environment import WHERE_TO_GET
from grokdesk.config.file import WATCH_SECONDS
from grokdesk.db.database import Database
from grokdesk.db.location import is_postgres, open_database
from grokdesk.errors import SetupError, StoreUnavailable
from grokdesk.features.table_jobs.jobs import Jobs
from grokdesk.features.table_jobs.submissions import SubmissionStore, Submitter
from grokdesk.grok.client import Router
from grokdesk.runtime.events import Events
from grokdesk.runtime.stored_manifest import StoredManifest
from grokdesk.runtime.tasks import in_background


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
        open_database(environment.grokdesk_database) if new_work else existing_database() as db,
        _following_manifest(file, db),
        Router(environment.xai_api_key.get_secret_value(), environment) as model,
        current_prices(model.list_models) as prices,
    ):
        budget = Budget(db, prices, file)
        requests, batches = ModelRequests(db, model, Events()), model.batches
        yield Session(
            Jobs(db, lambda: file.current, budget, requests, batches, redact=file.secrets.redact),
            Submitter(SubmissionStore(db), file.current, budget, requests, batches),
        )


async def load_manifest() -> ManifestFile:
    """The manifest that the bot uses: on PostgreSQL the stored one, or else the file."""
    environment = Environment.load()
    file = ManifestFile.open(environment)
    if is_postgres(environment.grokdesk_database):
        async with open_database(environment.grokdesk_database) as db:
            await _update(file, db)
    return file


@asynccontextmanager
async def _following_manifest(file: ManifestFile, db: Database) -> AsyncIterator[None]:
    """Keep reloading the manifest: a job can last a day, and must obey a lowered limit."""

    async def follow() -> None:
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            with suppress(SetupError, StoreUnavailable):
                await _update(file, db)

    await _update(file, db)
    async with in_background(follow()):
        yield


async def _update(file: ManifestFile, db: Database) -> None:
    """A command only reads the stored manifest: the file in its folder may be anyone's."""
    if stored := await StoredManifest(db).get():
        file.apply_stored(stored)
    else:
        file.refresh()
