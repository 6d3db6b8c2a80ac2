"""A modal's inputs: what Slack refuses in their definitions, and what a person can enter."""

import re
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from .limits import Refusal
from .message import Surface
from .render import Json

# Each input's field in a submission's state, and the field of the element that it starts from.
FIELDS = {
    "plain_text_input": ("value", "initial_value"),
    "number_input": ("value", "initial_value"),
    "radio_buttons": ("selected_option", "initial_option"),
    "static_select": ("selected_option", "initial_option"),
    "multi_static_select": ("selected_options", "initial_options"),
    "checkboxes": ("selected_options", "initial_options"),
    "datepicker": ("selected_date", "initial_date"),
    "timepicker": ("selected_time", "initial_time"),
    "datetimepicker": ("selected_date_time", "initial_date_time"),
    "conversations_select": ("selected_conversation", "initial_conversation"),
}
PATTERNS = {
    "datepicker": r"\d{4}-\d\d-\d\d",
    "timepicker": r"([01]\d|2[0-3]):[0-5]\d",
    "datetimepicker": r"\d{10}",
    "conversations_select": r"[CDGUW][A-Z0-9]+",
}


class Modal(Surface):
    """An open form, as its person sees it."""

    def __init__(self, view: Json) -> None:
        super().__init__(blocks=view["blocks"])
        self.title: str = view["title"]["text"]
        self.errors: dict[str, str] = view.get("errors", {})  # by block id, as are the others
        self.inputs = {b["block_id"]: b for b in view["blocks"] if b["type"] == "input"}
        self._state: Json = view.get("state", {}).get("values", {})

    @property
    def labels(self) -> list[str]:
        return [block["label"]["text"] for block in self.inputs.values()]

    @property
    def values(self) -> Json:
        """What each input holds. A choice is given by its option's value."""
        return {name: _plain(self._held(name)) for name in self.inputs}

    def filled(self, typed: Json) -> tuple[Json, dict[str, str]]:
        """Return the state after typing, and the errors that Slack's own client would show."""
        if unknown := typed.keys() - self.inputs.keys():
            raise LookupError(f"The form has no input {min(unknown)}, only {list(self.inputs)}")
        state, errors = {}, {}
        for name, block in self.inputs.items():
            element = block["element"]
            held = _entered(element, typed[name]) if name in typed else self._held(name)
            field = FIELDS[element["type"]][0]
            held = (held or []) if field == "selected_options" else held
            state[name] = {element["action_id"]: {"type": element["type"], field: held}}
            if not (held or block.get("optional")):
                errors[name] = "Please complete this required field."
            elif held and (fault := _fault(element, held)):
                errors[name] = fault
        return state, errors

    def _held(self, name: str) -> Any:
        element = self.inputs[name]["element"]
        field, initial = FIELDS[element["type"]]
        if name in self._state:
            return self._state[name][element["action_id"]][field]
        return element.get(initial)


def check_input(block: Json) -> None:
    element = block["element"]
    _expect(element["type"] in FIELDS, f"unsupported input: {element['type']}")
    for text in (block[name] for name in {"label"} | (block.keys() & {"hint"})):
        _expect(text["type"] == "plain_text" and len(text["text"]) <= 2000, "bad label or hint")
    field, initial = FIELDS[element["type"]]
    if field.startswith("selected_option"):
        options = element["options"]
        most = 100 if element["type"].endswith("select") else 10
        _expect(0 < len(options) <= most, f"{element['type']} takes 1 to {most} options")
        _expect(len({each["value"] for each in options}) == len(options), "options must differ")
        fit = (len(each["text"]["text"]) <= 75 and len(each["value"]) <= 150 for each in options)
        _expect(all(fit), "an option takes 75 characters, and its value 150")
    _expect(element.get("max_length", 1) in range(1, 3001), "max_length is 1 to 3000")
    if element["type"] == "number_input":
        _expect(isinstance(element["is_decimal_allowed"], bool), "is_decimal_allowed is required")
        for bound in (element[key] for key in ("min_value", "max_value") if key in element):
            _expect(_is_number(element, bound), "a bound is a number, as a string")
    if initial in element:
        _expect(bool(element[initial]), f"{initial} must not be empty")
        fault = _fault(element, element[initial])
        _expect(not fault, f"bad {initial}: {fault}")


def _fault(element: Json, held: Any) -> str:
    kind = element["type"]
    if kind in PATTERNS:
        return "" if re.fullmatch(PATTERNS[kind], str(held)) else "Choose a valid value."
    if "options" in element:
        chosen = held if isinstance(held, list) else [held]
        return "" if all(each in element["options"] for each in chosen) else "Choose an option."
    if kind == "plain_text_input":
        most = element.get("max_length", 3000)
        return f"Enter at most {most} characters." if len(held) > most else ""
    if not _is_number(element, held):
        return "Enter a number." if element["is_decimal_allowed"] else "Enter a whole number."
    if Decimal(held) < Decimal(element.get("min_value", held)):
        return f"Enter {element['min_value']} or more."
    if Decimal(held) > Decimal(element.get("max_value", held)):
        return f"Enter {element['max_value']} or less."
    return ""


def _is_number(element: Json, text: str) -> bool:
    pattern = r"-?\d*\.?\d+" if element["is_decimal_allowed"] else r"-?\d+"
    return bool(re.fullmatch(pattern, text))


def _entered(element: Json, value: Any) -> Any:
    """Turn a Python value into what Slack would send for it."""
    if value is None or value == "":
        if element["type"] == "radio_buttons" and "initial_option" in element:
            raise ValueError("A radio button cannot be unselected")
        return None
    match element["type"], value:
        case "multi_static_select" | "checkboxes", _:
            return [_option(element, each) for each in value]
        case "static_select" | "radio_buttons", _:
            return _option(element, value)
        case "datetimepicker", datetime():
            return int(value.timestamp())
        case "datetimepicker", _:
            return int(value)
        case "timepicker", time():
            return f"{value:%H:%M}"
        case "datepicker", date():
            return value.isoformat()
        case "conversations_select", _:
            return getattr(value, "id", value)
        case _, list():
            return "\n".join(map(str, value)) or None
    return str(value)


def _option(element: Json, value: Any) -> Json:
    wanted = ("Yes" if value else "No") if isinstance(value, bool) else str(value)
    options: list[Json] = element["options"]
    for option in options:
        if wanted in (option["value"], option["text"]["text"]):
            return option
    raise LookupError(f"No option {wanted!r}, only {[each['value'] for each in options]}")


def _plain(held: Any) -> Any:
    if isinstance(held, list):
        return [each["value"] for each in held]
    return held["value"] if isinstance(held, dict) else held


def _expect(holds: bool, reason: str) -> None:
    if not holds:
        raise Refusal("invalid_arguments", reason)
