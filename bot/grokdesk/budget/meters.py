"""Which limits a request counts against. Days and months are UTC."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from grokdesk.config.channels import names_channel
from grokdesk.config.manifest import Limits
from grokdesk.policy import PolicyContext, names_person
from grokdesk.records import Meter, Person, to_ticks


def today() -> date:
    return datetime.now(UTC).date()


def next_day(day: date) -> date:
    return day + timedelta(days=1)


def next_month(day: date) -> date:
    return (day.replace(day=1) + timedelta(days=31)).replace(day=1)


def meters_for(limits: Limits, context: PolicyContext, turn: str, day: date) -> list[Meter]:
    """The widest comes first, so that a refusal names the limit that takes longest to clear."""
    return [*shared_meters(limits, context, day), turn_meter(limits, context.person, turn)]


def turn_meter(limits: Limits, person: Person, turn: str) -> Meter:
    name = f"{person.name}'s limit for one question"
    return Meter(f"turn:{person.id}", turn, "question", name, to_ticks(limits.usd_per_turn))


def shared_meters(limits: Limits, context: PolicyContext, day: date) -> list[Meter]:
    person = context.person
    channels, persons = _channel_meter(limits, context, day), person_meter(limits, person, day)
    # An own limit stands alone, so that nobody else's spending can lock its holder out.
    own = [
        *([] if _own_of_channel(limits, context) is None else [channels]),
        *([] if _own_of_person(limits, person) is None else [persons]),
    ]
    return own or [*workspace_meters(limits, day), channels, persons]


def workspace_meters(limits: Limits, day: date) -> list[Meter]:
    name, monthly = "the workspace's monthly limit", to_ticks(limits.usd_per_month)
    return [
        Meter("month", f"{day:%Y-%m}", "month", name, monthly),
        _daily("day", day, "the workspace's daily limit", limits.usd_per_day),
    ]


def person_meter(limits: Limits, person: Person, day: date) -> Meter:
    own = _own_of_person(limits, person)
    dollars = limits.usd_per_user_day if own is None else own
    return _daily(f"user:{person.id}", day, f"{person.name}'s daily limit", dollars)


def _channel_meter(limits: Limits, context: PolicyContext, day: date) -> Meter:
    own, channel = _own_of_channel(limits, context), context.channel
    dollars = limits.usd_per_channel_day if own is None else own
    return _daily(f"channel:{channel.id}", day, f"the daily limit for {channel}", dollars)


def _daily(scope: str, day: date, name: str, dollars: float) -> Meter:
    return Meter(scope, str(day), "day", name, to_ticks(dollars))


def _own_of_person(limits: Limits, person: Person) -> float | None:
    alone = replace(person, groups=frozenset())
    return min((d for entry, d in limits.users.items() if names_person(entry, alone)), default=None)


def _own_of_channel(limits: Limits, context: PolicyContext) -> float | None:
    own = (d for entry, d in limits.channels.items() if names_channel(entry, context.channel))
    return min(own, default=None)


def job_meters(limits: Limits, job: str, day: date) -> list[Meter]:
    """A job counts against no daily limit."""
    monthly, _ = workspace_meters(limits, day)
    own = Meter("job", job, "job", "the limit for one job", to_ticks(limits.usd_per_job))
    return [monthly, own]
