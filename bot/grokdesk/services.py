"""The shared objects from which the core and each feature pick what they need."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from grokdesk.agent.access import Access
from grokdesk.agent.admission import Admission
from grokdesk.agent.approvals import Approvals
from grokdesk.agent.calls import CallExecutor
from grokdesk.agent.canceller import TurnCanceller
from grokdesk.agent.model import ModelRequests, TurnModel
from grokdesk.agent.pauses import PauseHook
from grokdesk.agent.plans import Planner
from grokdesk.agent.playbooks import Playbooks
from grokdesk.agent.running import ActionRunner
from grokdesk.agent.workspace import CallWorkspace, ReportHook
from grokdesk.budget.estimates import Prices
from grokdesk.budget.meters import Budget
from grokdesk.config import Environment, ManifestFile
from grokdesk.db.database import Database
from grokdesk.declare import Catalog
from grokdesk.ports import Batches, Briefing, Finder, Model, Origin, Queue
from grokdesk.runtime.events import Events
from grokdesk.runtime.http import Status
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.directory import SlackDirectory
from grokdesk.slack.home import Home, Panel


@dataclass(kw_only=True)
class Services:
    """What a feature's `start` is given. Pass a class or a handler only the fields that it uses."""

    environment: Environment
    manifest_file: ManifestFile  # read `.current` at each use, since it can change
    db: Database
    actions: Catalog
    model: Model  # unmetered: send requests through `model_requests`
    batches: Batches
    prices: Prices
    chat: SlackChat
    directory: SlackDirectory
    slack_quotas: Callable[[], Awaitable[dict[str, int]]]  # calls left now, by method
    queue: Queue
    events: Events
    status: Status
    # Filled from each feature's Parts, as the bot starts.
    origins: dict[str, Origin] = field(default_factory=dict)
    briefings: list[Briefing] = field(default_factory=list)
    finders: list[Finder] = field(default_factory=list)
    pauses: list[PauseHook] = field(default_factory=list)
    panels: list[Panel] = field(default_factory=list)
    report_hooks: list[ReportHook] = field(default_factory=list)
    playbooks: Playbooks = field(default_factory=Playbooks)

    def __post_init__(self) -> None:
        """Build the services that are made from the fields above."""
        db, file, chat, queue = self.db, self.manifest_file, self.chat, self.queue
        self.access = access = Access(db, file, self.directory, chat, self.origins)
        self.admission = Admission(db, file, self.directory, queue, self.events)
        self.budget = Budget(db, self.prices, file, queue.wake)
        self.canceller = TurnCanceller(db, chat, queue, self.model)
        self.home = Home(chat.api, self.directory, access, self.panels)
        self.model_requests = ModelRequests(db, self.model, self.events)
        self.turn_model = TurnModel(file, access, self.budget, self.model_requests)
        planner = Planner(file, self.actions, access, chat)
        self.approvals = Approvals(
            db, file, self.actions, access, planner, chat, queue, self.origins
        )
        new_workspace = partial(
            CallWorkspace, db, file, access, self.directory, chat, self.origins, self.report_hooks
        )
        runner = ActionRunner(db, file, chat, planner, new_workspace)
        self.calls = CallExecutor(
            db, file, self.actions, access, chat, planner, runner, self.approvals
        )
