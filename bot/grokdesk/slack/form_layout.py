"""Lays a Form out as a modal's blocks, and applies what was changed in them to its values."""

import copy
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from grokdesk.agent.forms import Form, FormError
from grokdesk.records import Json, Person
from grokdesk.slack import blocks
from grokdesk.slack.form_inputs import (
    BadInput,
    Input,
    NotEditable,
    check_limits,
    conversation_input,
    entered,
    input_for,
    narrowed,
)
from grokdesk.slack.markup import visible
from grokdesk.text import truncate

MAX_FIELDS = 98  # Slack takes 100 blocks: one is the intro, and one counts what is left out
MAX_BYTES = 100_000  # for inputs, as JSON. Slack takes 250 kB, and the rest is for the other blocks
MAX_DEPTH = 3
MAX_LABEL = 100
MAX_HINT = 500
MAX_BLOCK_ID = 255
REQUIRED = "Fill this in."
SECRET = "It holds a secret"

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class _Field:
    path: Path
    schema: Json
    value: Any
    is_nullable: bool
    is_required: bool  # its key must be there
    optional_object: Path  # the nearest object around it that may be null, if there is one
    input: Input | None = None
    why_not: str = ""  # if it has no input

    @property
    def name(self) -> str:
        return ".".join(map(str, self.path))

    @property
    def can_be_left_out(self) -> bool:
        return not self.is_required and "default" not in self.schema

    @property
    def is_needed(self) -> bool:
        """Whether its input must not be emptied."""
        if self.is_nullable or self.can_be_left_out or self.optional_object or not self.input:
            return False
        return self.input.empty is None or (self.is_required and self.input.empty == "")


class FormLayout:
    def __init__(self, form: Form, redact: Callable[[str], str]) -> None:
        self._form = form
        self._redact = redact
        self._zone = Person("", "", time_zone=form.time_zone).zone
        self._inputs: dict[str, _Field] = {}  # by block id
        self.blocks = [_paragraph(redact(form.intro))] if form.intro else []
        fields, size = list(self._fields((), form.schema, form.values, ())), 0
        for number, field in enumerate(fields[:MAX_FIELDS]):
            is_usable = 0 < len(field.name) <= MAX_BLOCK_ID and field.name not in self._inputs
            block_id = field.name if is_usable else f"#{number}"
            block = self._block(block_id, field)
            if block["type"] == "input" and size + len(json.dumps(block)) > MAX_BYTES:
                block = self._block("", replace(field, input=None, why_not="The form is full"))
            if block["type"] == "input":
                self._inputs[block_id] = field
            size += len(json.dumps(block))
            self.blocks.append(block)
        editable = {field.path for field in self._inputs.values()}
        self._kept = [field.path for field in fields if field.path not in editable]
        if left_out := len(fields[MAX_FIELDS:]):
            self.blocks.append(_paragraph(f"{left_out} more do not fit, and stay as they are."))

    @property
    def has_inputs(self) -> bool:
        return bool(self._inputs)

    def read(self, state: Json) -> Json:
        """Return the form's values, with only the touched ones replaced. Raises FormError."""
        values, errors = copy.deepcopy(self._form.values), {}
        emptied = self._emptied(state)
        for path in emptied:
            _parent(values, path)[path[-1]] = None
        for field, entry in self._touched(state):
            if field.optional_object in emptied:
                continue
            try:
                self._apply(values, field, entry)
            except BadInput as error:
                errors[field.name] = str(error)
        if errors:
            raise FormError(errors)
        return values

    def place_errors(self, errors: Mapping[str, str], state: Json) -> dict[str, str]:
        """Put each error by its input's block id, or else by the first that was touched."""
        ids = {field.name: block_id for block_id, field in self._inputs.items()}
        fallback = next((ids[f.name] for f, _ in self._touched(state)), next(iter(self._inputs)))
        placed: dict[str, str] = {}
        for path, message in errors.items():
            near = (
                block_id
                for name, block_id in ids.items()
                if f"{path}.".startswith(f"{name}.") or name.startswith(f"{path}.")
            )
            block_id = ids.get(path) or next(near, fallback)
            placed.setdefault(block_id, truncate(self._redact(message), MAX_HINT))
        return placed

    def _emptied(self, state: Json) -> list[Path]:
        """Return the optional objects in which every input was emptied, innermost first."""
        paths = {field.optional_object for field, _ in self._touched(state)} - {()}
        filled = [f.path for i, f in self._inputs.items() if entered(state[i]["value"]) is not None]
        kept = filled + self._kept
        empty = [path for path in paths if all(each[: len(path)] != path for each in kept)]
        return sorted(empty, key=len, reverse=True)

    def _touched(self, state: Json) -> Iterator[tuple[_Field, Any]]:
        for block_id, field in self._inputs.items():
            if field.input and block_id in state:
                entry = entered(state[block_id]["value"])
                if entry != entered(field.input.element):
                    yield field, entry

    def _apply(self, values: Json, field: _Field, entry: Any) -> None:
        assert field.input
        parent, key = _parent(values, field.path), field.path[-1]
        if entry is None and field.is_nullable:
            parent[key] = None
        elif entry is None and field.can_be_left_out:
            parent.pop(key, None)
        elif entry is None and (field.is_needed or field.input.empty is None):
            raise BadInput(REQUIRED)
        else:
            is_typed = field.input.element["type"] == "plain_text_input" and entry is not None
            entry = self._redact(entry) if is_typed else entry
            parent[key] = field.input.empty if entry is None else field.input.parse(entry)
            check_limits(field.schema, parent[key])

    def _fields(self, path: Path, schema: Json, value: Any, optional: Path) -> Iterator[_Field]:
        """Yield a field for each value in an object or a list, going into those that it holds."""
        for key, written, inner, is_required in _members(schema, value):
            own, is_nullable = narrowed(written, inner)
            field = _Field((*path, key), own, inner, is_nullable, is_required, optional)
            is_secret = own.get("writeOnly") or own.get("format") == "password"
            if is_secret or self._redact(str(key)) != str(key):
                yield replace(field, why_not=SECRET)
            elif not _has_members(own, inner):
                yield self._with_input(field)
            elif len(field.path) < MAX_DEPTH:
                may_be_null = is_nullable or inner is None
                yield from self._fields(
                    field.path, own, inner, field.path if may_be_null else optional
                )
            else:
                yield replace(field, why_not="It has too many levels for a form")

    def _with_input(self, field: _Field) -> _Field:
        texts = field.value if isinstance(field.value, list) else [field.value]
        if any(self._redact(str(text)) != str(text) for text in texts):
            return replace(field, why_not=SECRET)
        try:
            if len(field.path) == 1 and field.name in self._form.destinations:
                made = conversation_input(field.value)
            else:
                made = input_for(str(field.path[-1]), field.schema, field.value, self._zone)
        except NotEditable as reason:
            return replace(field, why_not=str(reason))
        can_be_cleared = field.is_nullable or field.can_be_left_out
        if made.element["type"] == "radio_buttons" and (can_be_cleared or field.optional_object):
            # A radio button cannot be unselected.
            made = replace(made, element=made.element | {"type": "static_select"})
        return replace(field, input=made)

    def _block(self, block_id: str, field: _Field) -> Json:
        is_secret = self._redact(field.name) != field.name
        label = "A hidden name" if is_secret else self._redact(self._label(field))
        if not (made := field.input):
            return _paragraph(f"{label}\n{field.why_not}, so it stays as it is.")
        # An input that opens empty may stay so, unless the form exists to ask for it.
        is_asked = len(field.path) == 1 and field.name not in self._form.values
        is_needed = field.is_needed and (is_asked or entered(made.element) is not None)
        description = str(field.schema.get("description", ""))
        # A picker's description tells the model how to spell a channel.
        if made.element["type"] == "conversations_select" or description.rstrip(".") == label:
            description = ""
        hint = " ".join([truncate(description, MAX_HINT), made.hint]).strip()
        return {
            "type": "input",
            "block_id": block_id,
            "label": blocks.plain(label),
            "optional": not is_needed,
            "element": made.element | {"action_id": "value"},
        } | ({"hint": blocks.plain(self._redact(visible(hint))[:2000])} if hint else {})

    def _label(self, field: _Field) -> str:
        """For example "Lines 2: Unit price"."""
        first, *rest = field.path
        text = self._form.labels.get(str(first)) or _words(str(first))
        text += "".join(f" {p + 1}" if isinstance(p, int) else f": {_words(p)}" for p in rest)
        return truncate(visible(text).strip() or "Value", MAX_LABEL)


def _parent(values: Any, path: Path) -> Any:
    """Return the object or list that holds a path's value, making any object that is missing."""
    for step in path[:-1]:
        if (values.get(step) if isinstance(values, dict) else values[step]) is None:
            values[step] = {}
        values = values[step]
    return values


def _members(schema: Json, value: Any) -> Iterator[tuple[str | int, Any, Any, bool]]:
    """Yield each member's key, schema and value, and whether it is required."""
    if isinstance(value, list):
        fixed = schema.get("prefixItems", [])
        for index, item in enumerate(value):
            yield index, fixed[index] if index < len(fixed) else schema.get("items"), item, True
        return
    properties, value = schema.get("properties", {}), value or {}
    for key in properties | value:
        is_required = key in schema.get("required", ()) or key not in properties
        own = properties.get(key, schema.get("additionalProperties"))
        yield key, own, value.get(key), is_required


def _has_members(schema: Json, value: Any) -> bool:
    if isinstance(value, list):
        is_tuple = "prefixItems" in schema and bool(value)
        return is_tuple or any(isinstance(item, dict | list | bool) for item in value)
    return isinstance(value, dict | None) and bool(value or schema.get("properties"))


def _words(name: str) -> str:
    words = re.sub(r"(?<=[a-z])([A-Z])(?=[a-z])", lambda m: f" {m[1].lower()}", name)
    words = words.replace("_", " ").strip()
    return words[:1].upper() + words[1:]


def _paragraph(text: str) -> Json:
    return {"type": "section", "text": blocks.plain(truncate(text, blocks.MAX_TEXT_BYTES))}
