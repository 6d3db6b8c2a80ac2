"""The services that running a job needs."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from grokdesk.agent.model import ModelRequests
from grokdesk.agent.store.claims import Claims
from grokdesk.budget.meters import Budget
from grokdesk.config import Manifest
from grokdesk.features.table_jobs.costs import JobBudget
from grokdesk.features.table_jobs.permissions import check_job, require_storage
from grokdesk.features.table_jobs.spec import Owner, RowActions, Spec
from grokdesk.features.table_jobs.store import JobStore, RowStore
from grokdesk.ports import Batches
from grokdesk.records import Function


@dataclass(frozen=True)
class Engine:
    jobs: JobStore
    rows: RowStore
    leases: Claims
    manifest: Callable[[], Manifest]
    budget: Budget
    model_requests: ModelRequests
    batches: Batches
    actions: RowActions | None
    look_up: Callable[[Owner], Awaitable[Owner]] | None

    @property
    def costs(self) -> JobBudget:
        return JobBudget(self.budget, self.rows, self.manifest)

    def check(self, owner: Owner, spec: Spec) -> tuple[Function, ...]:
        """Raise JobError unless the job may run now. Returns its actions' functions."""
        require_storage(self.manifest())
        return check_job(self.manifest(), owner, spec, self.actions)
