"""Puts an action and its arguments in words, for people who approve a call."""

import re
from collections import Counter
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from grokdesk.config.conditions import alternatives, items_of, properties_of
from grokdesk.declare.actions import Action
from grokdesk.declare.signature import HOW_TO_NAME_A_CHANNEL
from grokdesk.records import Json

MAX_LABEL_CHARACTERS = 48
MAX_SENTENCE_CHARACTERS = 300
NOT_SET = "Not set"
INDENT = "    "

_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)[.!?](?:\s|$)|\n\s*\n")
_FOR_THE_MODEL = re.compile(r"[,;]? (?:and|then|and then) returns?\b.*")
_LABEL_END = re.compile(r"[:;]|,? (?:such as|e\.g\.|for example|like \W)|, (?:or|as|if|by)\b| \(")
_NO_NAME = re.compile(
    r"(?i)\b(?:only if|true|false|null|json)\b|^(?:if|when|use|leave|set)\b|[`{_]"
)


def sentence_of(action: Action) -> str:
    """A question made of the first sentence of an action's description."""
    first = _FOR_THE_MODEL.sub("", first_sentence(action.description))
    if first in ("", action.name) or len(first) > MAX_SENTENCE_CHARACTERS:
        first = name_in_words(action.name)
    return f"{_capitalised(first)}?"


def labels_of(action: Action) -> dict[str, str]:
    """A label for each parameter. No two are alike."""
    properties = properties_of(action.function.parameters)
    labels = {
        name: action.titles.get(name) or _label(name, schema) for name, schema in properties.items()
    }
    uses = Counter(labels.values())
    return {
        name: label if uses[label] == 1 else f"{label} ({name_in_words(name).lower()})"
        for name, label in labels.items()
    }


def labelled(action: Action, arguments: Json, lines: Json) -> tuple[Json, tuple[str, ...]]:
    """A card's text by label, and the labels of its messages. `lines` is as in `Prepared`."""
    labels, schemas = labels_of(action), properties_of(action.function.parameters)
    # An optional argument that was left out sends nothing. A null that replaces a default does.
    texts = {
        name: in_words(value, schemas.get(name))
        for name, value in arguments.items()
        if value is not None or schemas.get(name, {}).get("default", ...) is not None
    }
    shown: Json = {}
    markdown = []
    for name, text in (texts | lines).items():
        if text is None:
            continue
        label = labels.get(name, name)
        while label in shown:  # no value may hide another
            label += " (also)"
        shown[label] = text
        if name in action.markdown:
            markdown.append(label)
    return shown, tuple(markdown)


def server_in_words(label: str) -> str:
    """A server's label as words: "Ticket desk"."""
    words = label.replace("_", " ")
    return _capitalised(words) if words.islower() else words


def tool_in_words(action: Action) -> str:
    """A server's tool as words: "File ticket (Ticket desk)". Any other action has none."""
    if not action.server or action.needs_no_rule:
        return ""
    tool = action.name.removeprefix(f"{action.server}_")
    return f"{name_in_words(tool)} ({server_in_words(action.server)})"


def name_in_words(name: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])[A-Z](?=[a-z])", lambda match: f" {match[0].lower()}", name)
    return _capitalised(re.sub(r"[_\s]+", " ", words).strip()) or name


def in_words(value: Any, schema: Json | None = None) -> str:
    """A JSON value as lines of plain text. Text stays as it is, and nothing is left out."""
    schema = schema or {}
    match value:
        case None:
            return NOT_SET
        case bool():
            return "Yes" if value else "No"
        case str():
            return _text(value, schema)
        case [] | {} if not value:
            return "None"
        case list():
            items = (in_words(item, items_of(schema)) or "(empty)" for item in value)
            return "\n".join("• " + item.replace("\n", f"\n{INDENT}") for item in items)
        case dict():
            known = properties_of(schema)
            return "\n".join(_entry(key, part, known.get(key)) for key, part in value.items())
    return str(value)


def _entry(key: str, value: Any, schema: Json | None) -> str:
    # A key that no schema names is data, so it is shown as it will be sent.
    label = key if schema is None else name_in_words(key)
    text = in_words(value, schema) or "(empty)"
    if "\n" in text or (value and isinstance(value, list | dict)):
        return f"{label}:\n{INDENT}" + text.replace("\n", f"\n{INDENT}")
    return f"{label}: {text}"


def _text(value: str, schema: Json) -> str:
    formats = {each.get("format") for each in alternatives(schema)}
    with suppress(ValueError):
        if "date" in formats:
            return _day(date.fromisoformat(value))
        if "date-time" in formats and not (moment := datetime.fromisoformat(value)).microsecond:
            clock = f"{moment:%H:%M:%S}".removesuffix(":00")
            return f"{_day(moment)} at {clock} {moment.tzname() or ''}".rstrip()
    return value


def _day(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B %Y}"


def _label(name: str, schema: Json) -> str:
    """The start of a description if that names the value, or else the parameter's name."""
    description = next(filter(None, (each.get("description") for each in alternatives(schema))), "")
    first = first_sentence(description.replace(HOW_TO_NAME_A_CHANNEL, ""))
    label = re.sub(r"^(?:The|An?) ", "", _LABEL_END.split(first)[0]).strip(" ,")
    if not label or len(label) > MAX_LABEL_CHARACTERS or _NO_NAME.search(label):
        return name_in_words(name)
    return _capitalised(label)


def first_sentence(text: str) -> str:
    """The part of a description that people are shown. The rest is for the model."""
    return " ".join(_SENTENCE_END.split(text.strip())[0].split())


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
