"""Retention, deletions at xAI, and what the command line leaves for the bot to finish."""

import asyncio
from functools import partial

from grokdesk.budget.spend import SpendWarning
from grokdesk.db.database import Database
from grokdesk.feature import App, Parts
from grokdesk.ports import Queue
from grokdesk.privacy.retention import delete_at_xai, remove_old_data
from grokdesk.records import CloseCards
from grokdesk.runtime.queue import Journal

CLI_POLL_SECONDS = 60


def parts(app: App) -> Parts:
    services, db = app.services, app.services.db
    return Parts(
        tasks=[
            partial(remove_old_data, db, services.manifest_file),
            partial(delete_at_xai, db, services.model),
            partial(run_cli_requests, db, services.queue),
        ]
    )


async def run_cli_requests(db: Database, queue: Queue) -> None:
    """Poll for the requests that a command has journaled, since its process cannot wake ours."""
    while True:
        await asyncio.sleep(CLI_POLL_SECONDS)  # the queue itself takes what is there at the start
        for request in await Journal(db).pending():
            if isinstance(request, SpendWarning | CloseCards):
                queue.wake(request)
