"""What a batch command works with. None of it needs Slack."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from grokdesk import logs
from grokdesk.budget.estimates import current_prices
from grokdesk.cli.shared import existing_store
from grokdesk.config import Environment, ManifestFile
from grokdesk.config.environment import WHERE_TO_GET
from grokdesk.errors import SetupError
from grokdesk.features.table_jobs.cli.manifest import following
from grokdesk.features.table_jobs.jobs import Jobs
from grokdesk.features.table_jobs.submissions import Submitter
from grokdesk.grok import Router
from grokdesk.store import open_store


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
        following(file, store),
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
