"""Whether a job may run, and which tools and actions its rows may use."""

from dataclasses import replace

from grokdesk.config import Manifest
from grokdesk.config.manifest import kind_of
from grokdesk.declare import Action
from grokdesk.features.table_jobs.answers import RECORD
from grokdesk.features.table_jobs.spec import JobError, Owner, RowActions, Spec
from grokdesk.policy import OUTBOUND_TOOLS, Run, UseTool, decide, private_tools
from grokdesk.records import Function


def require_storage(manifest: Manifest) -> None:
    if not manifest.model.store:
        raise JobError("Jobs are off: model.store is false, and xAI keeps a batch's content.")


def check_job(
    manifest: Manifest, owner: Owner, spec: Spec, available: RowActions | None = None
) -> tuple[Function, ...]:
    """Raise JobError unless the job may use all that it names. Returns its actions' functions."""
    sources = private_tools(manifest, owner.context).intersection(spec.tools)
    for name in spec.tools:
        context = owner.context
        if name in sources and not owner.private:
            # A row is offered only the job's tools, so the manifest's others are no way out.
            context = replace(context, private=True, only_source=name)
        if refusal := decide(manifest, context, UseTool(name)).refusal:
            raise JobError(refusal)
    actions = [check_action(manifest, owner, n, available) for n in dict.fromkeys(spec.actions)]
    ways_out = {name for name in spec.tools if kind_of(name) in OUTBOUND_TOOLS}
    holds_other_data = owner.private or any(a.private or a.may_be_private for a in actions)
    if len(sources) == 1 and not holds_other_data:
        ways_out -= sources  # a private server may be sent its own data
    if (sources or holds_other_data) and (ways_out or any(a.outbound for a in actions)):
        raise JobError("One job cannot both hold internal data and reach outside.")
    # The samples mark the thread, and from then on a call with a destination needs a card.
    if (sources or holds_other_data) and (senders := [a.name for a in actions if a.destinations]):
        raise JobError(
            f"{senders[0]} takes a channel or a person to send to, and this job holds internal "
            "data. Each call would need approval, so it cannot run for each row."
        )
    return tuple(action.function for action in actions)


def check_action(
    manifest: Manifest, owner: Owner, name: str, available: RowActions | None
) -> Action:
    """Return the action if rows may call it: it must be read-only, and need no approval."""
    action = available.find(name) if available and name != RECORD else None
    if action is None:
        raise JobError(f"There is no action {name} that rows can use here.")
    verdict = decide(manifest, owner.context, Run(action))
    if verdict.refusal:
        raise JobError(verdict.refusal)
    if not action.read_only or verdict.approval != "none":
        raise JobError(f"{name} has effects or needs approval, so it cannot run for each row.")
    return action
