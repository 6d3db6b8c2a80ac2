"""The services that running a job needs."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from grokdesk.agent.model import ModelRequests
from grokdesk.agent.store.claims import Claims
from grokdesk.config import Manifest
from grokdesk.features.table_jobs.costs import JobBudget
from grokdesk.features.table_jobs.spec import Owner, RowActions
from grokdesk.features.table_jobs.store import JobStore, RowStore
from grokdesk.ports import Batches


@dataclass(frozen=True)
class Engine:
    jobs: JobStore
    rows: RowStore
    leases: Claims
    manifest: Callable[[], Manifest]
    costs: JobBudget
    model_requests: ModelRequests
    batches: Batches
    actions: RowActions | None
    look_up: Callable[[Owner], Awaitable[Owner]] | None
