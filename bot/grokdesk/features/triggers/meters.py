"""What a trigger's runs are charged to, so that they leave people money for their questions."""

from dataclasses import dataclass, replace
from datetime import date

from grokdesk.budget.meters import person_meter, shared_meters
from grokdesk.config import ManifestFile
from grokdesk.features.triggers.records import BY_PERSON, Trigger, trigger_of
from grokdesk.features.triggers.store import Triggers
from grokdesk.policy import PolicyContext
from grokdesk.records import Meter, Request, TurnRequest, to_ticks


def trigger_meter(trigger: Trigger, day: date) -> Meter:
    name = "a trigger" if trigger.made_in else f"the trigger “{trigger.id}”"
    limit = to_ticks(trigger.usd_per_day)
    return Meter(f"trigger:{trigger.id}", str(day), "day", f"the daily limit of {name}", limit)


@dataclass
class RunMeters:
    manifest_file: ManifestFile
    triggers: Triggers

    async def __call__(self, run: Request, context: PolicyContext, day: date) -> list[Meter]:
        """List a run's limits. All triggers together get half of the workspace's and channel's."""
        limits = self.manifest_file.current.limits
        trigger = await self.triggers.get(trigger_of(run.turn))
        personal = person_meter(limits, context.person, day)
        # A person's own limit, which stands outside the workspace's, is for their questions.
        common = shared_meters(limits.model_copy(update={"users": {}}), context, day)
        common = [meter for meter in common if meter.scope != personal.scope]
        meters = [*([trigger_meter(trigger, day)] if trigger else []), *map(_half, common), *common]
        if isinstance(run, TurnRequest) and run.origin == BY_PERSON:
            meters.append(personal)
        elif trigger is None or trigger.made_in:
            # Making more triggers gives nobody more money.
            name = f"the daily limit for {context.person.name}'s triggers"
            meters.append(replace(personal, scope=f"triggers:{personal.scope}", name=name))
        return meters


def _half(meter: Meter) -> Meter:
    name = f"triggers' share of {meter.name}"
    return replace(meter, scope=f"triggers:{meter.scope}", name=name, limit=meter.limit // 2)
