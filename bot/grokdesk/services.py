"""The shared objects from which the core and each feature pick what they need."""

from dataclasses import dataclass, field
from functools import partial

from grokdesk.agent.access import Access
from grokdesk.agent.admission import Admission
from grokdesk.agent.approvals import Approvals
from grokdesk.agent.calls import CallExecutor
from grokdesk.agent.canceller import TurnCanceller
from grokdesk.agent.model import ModelRequests
from grokdesk.agent.plans import Planner
from grokdesk.agent.running import ActionRunner
from grokdesk.agent.workspace import CallWorkspace, ReportHook
from grokdesk.budget.estimates import Prices
from grokdesk.budget.meters import Budget
from grokdesk.config import Manifest, ManifestFile
from grokdesk.declare import Catalog
from grokdesk.policy import Permission, PolicyContext, Verdict
from grokdesk.ports import Chat, Directory, Model, Origin, Queue
from grokdesk.records import Request
from grokdesk.runtime.events import Events
from grokdesk.store import Store


@dataclass
class Services:
    """Only wiring sees this. Give a class or a handler just the fields that it uses."""

    manifest_file: ManifestFile
    actions: Catalog
    store: Store
    model: Model
    chat: Chat
    directory: Directory
    queue: Queue
    origins: dict[str, Origin]
    events: Events
    prices: Prices
    report_hooks: list[ReportHook] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.db = self.store.db
        db, file, chat, queue = self.db, self.manifest_file, self.chat, self.queue
        self.access = access = Access(db, file, self.directory, chat, self.origins)
        self.admission = Admission(db, file, self.directory, queue)
        self.approvals = Approvals(db, file, access, chat, queue, self.origins)
        self.budget = Budget(db, self.prices, lambda: file.current, queue.wake)
        self.canceller = TurnCanceller(db, chat, queue, self.model)
        self.model_requests = ModelRequests(db, self.model, self.events)
        planner = Planner(file, self.actions, access, chat)
        new_workspace = partial(
            CallWorkspace, db, file, access, self.directory, chat, self.origins, self.report_hooks
        )
        runner = ActionRunner(db, file, access, chat, planner, new_workspace)
        self.calls = CallExecutor(
            db, file, self.actions, access, chat, planner, runner, self.approvals
        )

    @property
    def manifest(self) -> Manifest:
        return self.manifest_file.current

    def redact(self, text: str) -> str:
        return self.manifest_file.secrets.redact(text)

    def decide(self, context: PolicyContext, want: Permission) -> Verdict:
        return self.access.decide(context, want)

    async def context(self, request: Request, *, fresh: bool = False) -> PolicyContext:
        return await self.access.context(request, fresh=fresh)

    async def with_audience(self, context: PolicyContext, *, fresh: bool = False) -> PolicyContext:
        return await self.access.with_audience(context, fresh=fresh)

    async def is_admin(self, user: str) -> bool:
        return await self.access.is_admin(user)
