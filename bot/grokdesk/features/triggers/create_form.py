"""The Edit form of a trigger's card, which has only the inputs that its kind uses."""

from grokdesk.records import Json
from grokdesk.slack.blocks import task_title


def to_form(parameters: Json, arguments: Json) -> tuple[Json, Json]:
    """The form's schema and values. It can remove an action, but not add one."""
    when = ["emoji"] if arguments["emoji"] else ["senders", "containing"]
    given = [name for name in ("actions", "playbook") if arguments[name]]
    required = ["task", when[0], "runs_per_hour", "usd_per_day"]
    names = ["task", "channel", *when, *given, "runs_per_hour", "usd_per_day"]
    # The descriptions are written for the model.
    properties = {
        name: {key: v for key, v in parameters["properties"][name].items() if key != "description"}
        for name in names
    }
    values = {name: arguments[name] for name in names}
    if titles := list(_by_title(arguments["actions"])):
        properties["actions"] = {"type": "array", "items": {"type": "string", "enum": titles}}
        values["actions"] = titles
    if arguments["emoji"]:
        properties["emoji"] = {"type": "string"}  # emptied, it would run on every message
    return {"type": "object", "properties": properties, "required": required}, values


def from_form(values: Json, arguments: Json) -> Json:
    emptied: Json = {"channel": None, "playbook": None, "containing": []}
    names = _by_title(arguments["actions"])
    actions = [names[title] for title in values.get("actions", ())]
    return arguments | emptied | values | {"actions": actions}


def _by_title(actions: list[str]) -> dict[str, str]:
    """Each action's name by its title in words, unless two of those are alike."""
    by_title = {task_title(name): name for name in actions}
    return by_title if len(by_title) == len(set(actions)) else {name: name for name in actions}
