"""A schedule's Edit form, which has days and a time where the model writes a cron line."""

import re
from datetime import UTC, datetime

from cronsim import CronSim

from grokdesk.declare.schema import LOCAL_TIME
from grokdesk.records import Json
from grokdesk.unattended.jobs import form_inputs

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_AT_ONE_TIME_ON_WEEKDAYS = re.compile(r"\d+ \d+ \* \* [^#lL]+")
_WEEKLY: Json = {
    "days": {"type": "array", "items": {"type": "string", "enum": list(DAYS)}, "minItems": 1},
    "time": {"type": "string", "pattern": LOCAL_TIME},
}


def to_form(parameters: Json, arguments: Json) -> tuple[Json, Json]:
    """A rhythm that days and a time cannot express has no input, and is kept."""
    when = _days_and_time(arguments.get("cron") or "")
    inputs = _WEEKLY if when else {}
    if at := arguments.get("at"):
        when, inputs = {"at": at}, {"at": {"type": "string", "format": "date-time"}}
    properties = form_inputs(parameters, "task", "channel") | inputs
    properties |= form_inputs(parameters, "watch")
    if "playbook" in arguments:
        properties["playbook"] = {"type": "string"}
    schema = {"type": "object", "properties": properties, "required": ["task", *inputs]}
    return schema, {name: arguments[name] for name in arguments if name in properties} | when


def from_form(values: Json, arguments: Json) -> Json:
    when = {name: values[name] for name in _WEEKLY if name in values}
    edited: Json = {name: arguments[name] for name in ("cron", "at") if name in arguments}
    edited |= {name: value for name, value in values.items() if name not in when}
    if when != _days_and_time(arguments.get("cron") or ""):
        hour, minute = map(int, when["time"].split(":")[:2])
        numbers = [number for number, day in enumerate(DAYS, start=1) if day in when["days"]]
        days = {"1,2,3,4,5": "1-5", "1,2,3,4,5,6,7": "*"}
        listed = ",".join(map(str, numbers))
        edited["cron"] = f"{minute} {hour} * * {days.get(listed, listed)}"
    return edited


def _days_and_time(cron: str) -> Json:
    if not _AT_ONE_TIME_ON_WEEKDAYS.fullmatch(" ".join(cron.split())):
        return {}
    parsed = CronSim(cron, datetime.now(UTC))
    (hour,), (minute,) = parsed.hours, parsed.minutes
    days = [day for n, day in enumerate(DAYS, start=1) if {n, n % 7} & parsed.weekdays]
    return {"days": days, "time": f"{hour:02}:{minute:02}"}
