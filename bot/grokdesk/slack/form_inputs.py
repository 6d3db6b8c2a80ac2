"""Chooses a Slack input for one value by its JSON Schema, and reads back what was entered."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from decimal import Decimal, InvalidOperation
from typing import Any

from grokdesk.declare.schema import LOCAL_DATE_TIME, LOCAL_TIME
from grokdesk.records import Json
from grokdesk.slack.blocks import plain
from grokdesk.slack.markup import visible

MAX_TEXT = 3000
MAX_OPTIONS = 100
MAX_OPTION_TEXT = 75
MAX_ONE_LINE = 60
MAX_EXACT_INTEGER = 2**53  # Slack's clients are written in JavaScript

_LONG_TEXT_NAME = re.compile(r"message|text|body|content|description|note|prompt|reason|comment")
_CONVERSATION_OR_PERSON = re.compile(r"[CGUW][A-Z0-9]+")
_UNTYPEABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_WHOLE_MINUTE = re.compile(r"([01][0-9]|2[0-3]):[0-5][0-9](:00)?")
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_LIMITS: dict[str, tuple[Callable[[Any, Any], bool], str]] = {
    "minimum": (lambda value, limit: value >= limit, "Enter {} or more."),
    "maximum": (lambda value, limit: value <= limit, "Enter {} or less."),
    "exclusiveMinimum": (lambda value, limit: value > limit, "Enter more than {}."),
    "exclusiveMaximum": (lambda value, limit: value < limit, "Enter less than {}."),
    "minLength": (lambda value, limit: len(value) >= limit, "Write at least {} characters."),
    "maxLength": (lambda value, limit: len(value) <= limit, "Write at most {} characters."),
    "minItems": (lambda value, limit: len(value) >= limit, "Give at least {}."),
    "maxItems": (lambda value, limit: len(value) <= limit, "Give at most {}."),
}


class BadInput(Exception):
    """The message goes beside the input."""


class NotEditable(Exception):
    """No input can hold the value whole. The message says why."""


@dataclass(frozen=True)
class Input:
    element: Json
    parse: Callable[[Any], Any]  # takes what `entered` gives, unless that is None
    hint: str = ""
    empty: Any = None  # the value of an input that is left empty, where its type has one


def entered(state: Json) -> Any:
    """Return what an input holds, or None, without the differences that Slack itself makes.

    It takes a submitted input's state, or an element with its initial value.
    """
    for key, value in state.items():
        if value is None or not (key == "value" or key.startswith(("initial_", "selected_"))):
            continue
        match value:
            case str():
                return re.sub(r"\r\n?", "\n", value).strip() or None
            case dict():
                return value["value"]
            case list():
                return sorted(option["value"] for option in value) or None
            case _:
                return value // 60 * 60
    return None


def type_of(value: Any) -> str:
    """Return a value's type as JSON Schema names it."""
    return (_TYPES | {list: "array", dict: "object"}).get(type(value), "null")


def narrowed(schema: Any, value: Any) -> tuple[Json, bool]:
    """Return the branch of a schema that describes `value`, and whether null is allowed."""
    schema = schema if isinstance(schema, dict) else {}
    rest = {key: each for key, each in schema.items() if key not in ("anyOf", "oneOf")}
    kinds = schema.get("type")
    listed = schema.get("anyOf") or schema.get("oneOf")
    branches = listed or [{"type": k} for k in (kinds if isinstance(kinds, list) else [kinds])]
    branches = [each for each in branches if isinstance(each, dict)]
    is_nullable = None in schema.get("enum", ()) or any(b.get("type") == "null" for b in branches)
    branches = [each for each in branches if each.get("type") != "null"] or [{}]
    if len(branches) > 1 and all(_choices(each) for each in branches):
        return rest | {"enum": [c for each in branches for c in _choices(each)]}, is_nullable
    kind = type_of(value)
    fitting = [each for each in branches if each.get("type") == kind and _is_tagged(each, value)]
    fitting += [each for each in branches if (kind, each.get("type")) == ("integer", "number")]
    chosen = rest | (fitting or branches)[0]
    # A Decimal may be a number or a string, and is kept as a string to stay exact.
    if kind == "string" and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value):
        numbers = [each for each in branches if each.get("type") == "number"]
        chosen = rest | numbers[0] | {"format": "decimal"} if numbers else chosen
    return chosen | {"type": chosen.get("type") or kind}, is_nullable


def _is_tagged(branch: Json, value: Any) -> bool:
    """Whether an object has the constants by which a union tells its branches apart."""
    properties = branch.get("properties", {}) if isinstance(value, dict) else {}
    tags = {name: p["const"] for name, p in properties.items() if p is not True and "const" in p}
    return all(value.get(name) == tag for name, tag in tags.items())


def input_for(name: str, schema: Json, value: Any, zone: tzinfo) -> Input:
    """Return the input for a value that is no object. Raises NotEditable."""
    if "const" in schema and value is not None:
        raise NotEditable("It has only one possible value")
    if choices := _choices(schema):
        return _menu(choices, value) or _typed_choice(choices, value)
    match schema["type"], value:
        case "boolean", bool() | None:
            return _yes_or_no(value)
        case "integer" | "number", int() | float() | None:
            return _number(schema, value)
        case "number", str() if schema.get("format") == "decimal":
            return _number(schema, value)
        case "string" | "null", str() | None:
            return _picker(schema, value, zone) or _text(name, schema, value or "")
        case "array", list() | None:
            return _list(schema, value or [])
    raise NotEditable("It does not fit in a form")


def conversation_input(value: str | None) -> Input:
    """A picker. It cannot hold a thread or the bot's own direct messages, so empty keeps those."""
    element: Json = {
        "type": "conversations_select",
        "filter": {"include": ["public", "private", "im"], "exclude_bot_users": True},
    }
    if value and not _CONVERSATION_OR_PERSON.fullmatch(value):
        kept = "thread" if "/archives/" in value else "conversation"
        return Input(element, str, f"Leave this empty to keep the {kept} that the card names.")
    return Input(element | _initial("conversation", value), str)


def check_limits(schema: Json, value: Any) -> None:
    """Raise BadInput if a value is outside its schema's bounds."""
    if schema.get("format") == "decimal":
        value = float(value)
    suffix = {str: "Length", list: "Items", int: "imum", float: "imum"}.get(type(value))
    for key, (holds, message) in _LIMITS.items():
        limit = schema.get(key)
        applies = suffix and key.endswith(suffix) and type(limit) in (int, float)
        if applies and not holds(value, limit):
            raise BadInput(message.format(_digits(limit).removesuffix(".0")))


def in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _initial(name: str, value: Any) -> Json:
    return {f"initial_{name}": value} if value else {}


def _choices(schema: Json) -> list[Any]:
    choices = schema.get("enum") or [schema.get("const")]
    return [each for each in choices if each is not None]


def _options(choices: list[Any]) -> list[Json]:
    """Return a menu's options, or none if it cannot tell all the choices apart."""
    labels = [visible(in_words(each)).replace("_", " ") for each in choices]
    fits = all(label.strip() and _length(label) <= MAX_OPTION_TEXT for label in labels)
    if not (fits and len(choices) == len(set(labels)) <= MAX_OPTIONS):
        return []
    return [
        {"text": plain(label), "value": visible(in_words(choice))}
        for choice, label in zip(choices, labels, strict=True)
    ]


def _menu(choices: list[Any], value: Any) -> Input | None:
    options = _options(choices)
    if not options or value not in (None, *choices):
        return None
    by_key = {option["value"]: choice for option, choice in zip(options, choices, strict=True)}
    initial = None if value is None else options[choices.index(value)]
    element = {"type": "static_select", "options": options} | _initial("option", initial)
    return Input(element, by_key.__getitem__)


def _typed_choice(choices: list[Any], value: Any) -> Input:
    by_text = {in_words(each): each for each in choices}

    def parse(text: str) -> Any:
        if text not in by_text:
            raise BadInput(f"That is not one of the choices, such as {in_words(choices[0])}.")
        return by_text[text]

    return Input(_text_box("" if value is None else in_words(value), multiline=False), parse)


def _yes_or_no(value: bool | None) -> Input:
    yes, no = options = _options([True, False])
    initial = None if value is None else yes if value else no
    element = {"type": "radio_buttons", "options": options} | _initial("option", initial)
    return Input(element, lambda key: key == yes["value"])


def _digits(number: Any) -> str:
    return format(Decimal(str(number)), "f")


def _parse_number(schema: Json, text: str) -> float | str:
    try:
        number = Decimal(text)
        if not math.isfinite(number):
            raise InvalidOperation
    except (InvalidOperation, ValueError):
        raise BadInput("Enter a number, such as 12.") from None
    if schema["type"] == "integer":
        if number != int(number):
            raise BadInput("Enter a whole number.")
        return int(number)
    return str(number) if schema.get("format") == "decimal" else float(number)


def _number(schema: Json, value: float | str | None) -> Input:
    try:
        digits = "" if value is None else _digits(value)
    except InvalidOperation:
        raise NotEditable("It does not fit in a form") from None
    is_whole = schema["type"] == "integer"
    digits = digits.removesuffix(".0") if isinstance(value, float) else digits
    element: Json = {"type": "number_input", "is_decimal_allowed": not is_whole}
    element |= _initial("value", digits)
    now = Decimal(digits) if digits else None
    for ours, theirs, sign in (("minimum", "min_value", 1), ("maximum", "max_value", -1)):
        limit = schema.get(ours)
        # Slack refuses a form whose initial value is out of bounds, as a default can be.
        if limit is not None and (now is None or sign * (now - Decimal(str(limit))) >= 0):
            bound = _digits(limit).removesuffix(".0")
            element |= {} if is_whole and "." in bound else {theirs: bound}
    if now is not None and (abs(now) > MAX_EXACT_INTEGER or len(digits) > 17):
        element = _text_box(digits, multiline=False)
    return Input(element, lambda text: _parse_number(schema, text))


def _picker(schema: Json, value: str | None, zone: tzinfo) -> Input | None:
    """Return a picker for a date or a time, if one can hold the value to the second."""
    kind, pattern = schema.get("format"), schema.get("pattern")
    try:
        if kind == "date":
            day = value and date.fromisoformat(value).isoformat()
            return Input({"type": "datepicker"} | _initial("date", day), str)
        if kind == "date-time" or pattern == LOCAL_DATE_TIME:
            return _date_time(value, zone, is_local=kind != "date-time")
    except (ValueError, OverflowError):
        return None
    if pattern == LOCAL_TIME and _WHOLE_MINUTE.fullmatch(value or "00:00"):
        return Input({"type": "timepicker"} | _initial("time", value and value[:5]), str)
    return None


def _date_time(value: str | None, zone: tzinfo, *, is_local: bool) -> Input | None:
    was = datetime.fromisoformat(value) if value else None
    if was:
        zone, is_local = was.tzinfo or zone, was.tzinfo is None

    def at(seconds: int) -> datetime:
        moment = datetime.fromtimestamp(seconds, zone)
        return moment.replace(tzinfo=None) if is_local else moment

    seconds = int(was.replace(tzinfo=zone).timestamp()) // 60 * 60 if was else None
    if seconds is not None and not (10**9 <= seconds < 10**10 and at(seconds) == was):
        return None
    element = {"type": "datetimepicker"} | _initial("date_time", seconds)
    return Input(element, lambda seconds: at(seconds).isoformat())


def _length(text: str) -> int:
    """Count as JavaScript does, in which an emoji is two characters."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _text_box(text: str, *, multiline: bool) -> Json:
    if _length(text) > MAX_TEXT:
        raise NotEditable("It is too long for a form")
    if _UNTYPEABLE.search(text):
        raise NotEditable("It has characters that a form would lose")
    multiline = multiline or len(text) > MAX_ONE_LINE or "\n" in text or "\r" in text
    element = {"type": "plain_text_input", "multiline": multiline, "max_length": MAX_TEXT}
    return element | _initial("value", text)


def _text(name: str, schema: Json, text: str) -> Input:
    is_long = schema.get("maxLength", MAX_TEXT) > MAX_ONE_LINE and _LONG_TEXT_NAME.search(name)
    return Input(_text_box(text, multiline=bool(is_long)), str, empty="")


def _list(schema: Json, values: list[Any]) -> Input:
    item, _ = narrowed(schema.get("items"), values[0] if values else None)
    choices = _choices(item)
    if (options := _options(choices)) and all(each in choices for each in values):
        return _multiple_choice(choices, options, values)
    kinds = {type_of(each) for each in values}
    is_number = item["type"] in ("integer", "number") and kinds <= {"integer", item["type"]}
    if not (is_number or (item["type"] in ("string", "null") and kinds <= {"string"})):
        raise NotEditable("It does not fit in a form")
    lines = [in_words(each) for each in values]
    if any(line != line.strip() or line.splitlines() != [line] for line in lines):
        raise NotEditable("Its entries do not fit on a line each")

    def parse(text: str) -> list[Any]:
        parsed = []
        for number, line in enumerate(text.split("\n"), start=1):
            try:
                if line := line.strip():
                    parsed.append(_parse_number(item, line) if is_number else line)
                    check_limits(item, parsed[-1])
            except BadInput as error:
                raise BadInput(f"Line {number}: {error}") from None
        return parsed

    return Input(_text_box("\n".join(lines), multiline=True), parse, "One on each line.", [])


def _multiple_choice(choices: list[Any], options: list[Json], values: list[Any]) -> Input:
    def parse(keys: list[str]) -> list[Any]:
        chosen = [c for c, option in zip(choices, options, strict=True) if option["value"] in keys]
        return [c for c in values if c in chosen] + [c for c in chosen if c not in values]

    initial = [option for choice, option in zip(choices, options, strict=True) if choice in values]
    element = {"type": "multi_static_select", "options": options} | _initial("options", initial)
    return Input(element, parse, empty=[])
