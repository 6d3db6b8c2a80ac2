"""The services that running a job needs."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from grokdesk.budget.estimates import Estimator, Prices
from grokdesk.config import Manifest
from grokdesk.features.table_jobs.spec import JobError, Owner, RowActions
from grokdesk.features.table_jobs.store import Job
from grokdesk.ports import Batches, Model
from grokdesk.records import Request
from grokdesk.store import Store


@dataclass(frozen=True)
class Engine:
    store: Store
    manifest: Callable[[], Manifest]
    model: Model
    batches: Batches
    actions: RowActions | None
    wake: Callable[[Request], None] | None
    look_up: Callable[[Owner], Awaitable[Owner]] | None
    prices: Prices

    def estimator(self, model: str) -> Estimator:
        return Estimator(self.prices, self.manifest().model, model)

    async def job(self, id: str) -> Job:
        if job := await self.store.jobs.get(id):
            return job
        raise JobError(f"There is no job {id}.")
