"""What every part of a job works with, and what it may use."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from grokdesk.budget.estimates import Estimator, Prices
from grokdesk.config import Manifest
from grokdesk.config.rules import kind_of
from grokdesk.declare import Action
from grokdesk.features.table_jobs.answers import RECORD
from grokdesk.features.table_jobs.spec import JobError, Owner, RowActions, Spec
from grokdesk.features.table_jobs.store import Job
from grokdesk.policy import OUTBOUND_TOOLS, Run, UseTool, decide, private_tools
from grokdesk.ports import Batches, Model
from grokdesk.records import Function, Request
from grokdesk.store import Store


def require_storage(manifest: Manifest) -> None:
    if not manifest.model.store:
        raise JobError("Jobs are off: model.store is false, and xAI keeps a batch's content.")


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

    def permit(self, owner: Owner, spec: Spec) -> tuple[Function, ...]:
        """Refuse a job that may not run as things stand. Returns its actions' functions."""
        manifest = self.manifest()
        require_storage(manifest)
        for name in spec.tools:
            if refusal := decide(manifest, owner.context, UseTool(name)).refusal:
                raise JobError(refusal)
        actions = [self.action(owner, name) for name in dict.fromkeys(spec.actions)]
        sources = private_tools(manifest, owner.context).intersection(spec.tools)
        ways_out = {name for name in spec.tools if kind_of(name) in OUTBOUND_TOOLS}
        holds_other_data = owner.private or any(a.private for a in actions)
        if len(sources) == 1 and not holds_other_data:
            ways_out -= sources  # a private server may be sent its own data
        if (sources or holds_other_data) and (ways_out or any(a.outbound for a in actions)):
            raise JobError("One job cannot both hold internal data and reach outside.")
        return tuple(action.function for action in actions)

    def action(self, owner: Owner, name: str) -> Action:
        action = self.actions.find(name) if self.actions and name != RECORD else None
        if action is None:
            raise JobError(f"There is no action {name} that rows can use here.")
        verdict = decide(self.manifest(), owner.context, Run(action))
        if verdict.refusal:
            raise JobError(verdict.refusal)
        if not action.read_only or verdict.approval != "none":
            raise JobError(f"{name} has effects or needs approval, so it cannot run for each row.")
        return action
