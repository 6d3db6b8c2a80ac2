"""When a schedule runs. Moments are timestamps, since local times repeat."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from grokdesk.features.schedules.store import Schedule

SHORTEST_MINUTES = 15
DAY_MINUTES = 24 * 60

_DAILY_OR_WEEKLY = re.compile(
    r"At (?P<times>(?:\d+:\d\d|,? and |, )+) "
    r"(?:every day|on (?P<days>(?:[A-Z][a-z]+day|,? and |, | through )+))"
)


def check_cron(cron: str) -> None:
    fields = cron.split()
    if len(fields) > 5 and set(fields[2:-1]) == {"*"}:  # a star too many is the usual slip
        raise ValueError(f'cron needs five fields, so write "{" ".join(fields[:4] + fields[-1:])}"')
    if len(fields) != 5:
        raise ValueError("cron needs five fields: minute, hour, day, month and weekday")
    try:
        parsed = CronSim(cron, datetime.now(UTC))
    except CronSimError as error:
        raise ValueError(f"cron is not valid: {error}") from None
    minutes = sorted(hour * 60 + minute for hour in parsed.hours for minute in parsed.minutes)
    if any(b - a < SHORTEST_MINUTES for a, b in pairwise([*minutes, minutes[0] + DAY_MINUTES])):
        raise ValueError(f"runs must be at least {SHORTEST_MINUTES} minutes apart")


def runs_after(cron: str, zone: str, after: float) -> Iterator[float]:
    """A local time that comes twice, as the clocks go back, counts only the first time."""
    for local in CronSim(cron, datetime.fromtimestamp(after, ZoneInfo(zone))):
        if not local.fold and local.timestamp() > after:
            after = local.timestamp()
            yield after


def next_run(schedule: Schedule, after: float) -> float | None:
    if schedule.cron:
        return next(runs_after(schedule.cron, schedule.zone, after), None)
    return schedule.at if schedule.at > after else None


def is_overtaken(schedule: Schedule, now: float) -> bool:
    """Whether the next run is nearer than the last, so that catching up would be running early."""
    if (following := next_run(schedule, now)) is None:
        return False
    return next_run(schedule, now - (following - now)) == following


def moment(written: datetime, zone: str) -> float:
    return (written if written.tzinfo else written.replace(tzinfo=ZoneInfo(zone))).timestamp()


def in_words(at: float, zone: str) -> str:
    return f"{datetime.fromtimestamp(at, ZoneInfo(zone)):%a %d %b %Y, %H:%M %Z}"


def zone_in_words(zone: str) -> str:
    place = zone.removeprefix("Etc/")
    if place.startswith(("UTC", "GMT")):  # the sign in a name such as Etc/GMT+5 is reversed
        return datetime.now(ZoneInfo(zone)).strftime("UTC%z").removesuffix("+0000")
    return f"{place.rpartition('/')[2].replace('_', ' ')} time"


def once_in_words(at: float, zone: str) -> str:
    local = datetime.fromtimestamp(at, ZoneInfo(zone))
    return f"On {local:%A %-d %B %Y at %-H:%M} ({zone_in_words(zone)})"


def cron_in_words(cron: str, zone: str) -> str:
    """Such as "Every weekday at 9:00 (Paris time)": cronsim's words, the usual ones eased."""
    words = re.sub(r"\b0(?=\d:\d\d)", "", CronSim(cron, datetime.now(UTC)).explain())
    if usual := _DAILY_OR_WEEKLY.fullmatch(words):
        days = (usual["days"] or "day").replace("Monday through Friday", "weekday")
        words = f"Every {days} at {usual['times']}"
    return f"{words} ({zone_in_words(zone)})"
