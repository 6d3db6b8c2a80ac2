"""The Edit form of a trigger's card, which has only the inputs that its kind uses."""

from grokdesk.records import Json
from grokdesk.slack.blocks import task_title
from grokdesk.slack.form_inputs import MAX_OPTIONS
from grokdesk.unattended.jobs import form_inputs


def to_form(parameters: Json, arguments: Json, offered: list[str]) -> tuple[Json, Json]:
    """The form's schema and values. `offered` names the actions that it can add."""
    when = ["emoji"] if arguments["emoji"] else ["senders", "containing"]
    choices = _by_title(arguments["actions"], offered)
    optional = ["actions"] * bool(choices) + ["playbook"] * bool(arguments["playbook"])
    required = ["task", when[0], "runs_per_hour", "usd_per_day"]
    names = ["task", "channel", *when, *optional, "runs_per_hour", "usd_per_day"]
    properties = form_inputs(parameters, *names)
    values = {name: arguments[name] for name in names}
    if choices:
        properties["actions"] = {"type": "array", "items": {"type": "string", "enum": [*choices]}}
        values["actions"] = [title for title in choices if choices[title] in arguments["actions"]]
    if arguments["emoji"]:
        properties["emoji"] = {"type": "string"}  # emptied, it would run on every message
    return {"type": "object", "properties": properties, "required": required}, values


def from_form(values: Json, arguments: Json, offered: list[str]) -> Json:
    emptied: Json = {"channel": None, "playbook": None, "containing": []}
    names = _by_title(arguments["actions"], offered)
    actions = [names[title] for title in values.get("actions", ())]
    return arguments | emptied | values | {"actions": actions}


def _by_title(chosen: list[str], offered: list[str]) -> dict[str, str]:
    """The menu: each action's name by its title in words, unless two of those are alike."""
    actions = list(dict.fromkeys([*chosen, *offered]))[:MAX_OPTIONS]
    by_title = {task_title(name): name for name in actions}
    return by_title if len(by_title) == len(actions) else {name: name for name in actions}
