"""The `when` of an approval rule: a JSON Schema for each argument that it names.

JSON Schema passes whatever a keyword is not about: "maximum" holds for any text, and for null.
A rule can waive approval, so here nothing matches in that way.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from typing import Any

from grokdesk.records import Channel, Json

_KEYWORDS = {
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    "string": ("minLength", "maxLength", "pattern"),
    "array": ("items", "contains", "minItems", "maxItems", "uniqueItems"),
    "object": ("properties", "required", "minProperties", "maxProperties"),
}
_TYPE_OF_KEYWORD = {word: kind for kind, words in _KEYWORDS.items() for word in words}
_BRANCHES = ("anyOf", "oneOf", "allOf")
_KNOWN = {*_TYPE_OF_KEYWORD, *_BRANCHES, "not", "type", "enum", "const", "description"}
_ALL_TYPES = {*_KEYWORDS, "boolean", "null"}


class Undecidable(Exception):
    """A value is of a type that a rule says nothing about. The message is for the model."""


def check_syntax(when: Mapping[str, Json]) -> None:
    """Raise ValueError unless each schema is sound, and has only keywords that are enforced."""
    from jsonschema import Draft202012Validator, SchemaError  # slow to import, and seldom needed

    for name, schema in when.items():
        try:
            Draft202012Validator.check_schema(schema)
        except SchemaError as error:
            raise ValueError(f"{name} is not a JSON Schema: see {error.json_path}") from None
        for part in _parts(schema):
            if not isinstance(part, dict):
                raise ValueError(f"{name}: write each schema as an object")
            if unknown := sorted(part.keys() - _KNOWN):
                known = ", ".join(sorted(_KNOWN))
                raise ValueError(f"{name}: unknown keyword {unknown[0]} (known: {known})")


def misfits(when: Mapping[str, Json], parameters: Json, path: str = "") -> Iterator[str]:
    """Each name, type or choice in `when` that the action's parameters lack."""
    known = properties_of(parameters)
    for name, schema in when.items():
        if name in known:
            yield from _misfits(schema, known[name], path + name)
        else:
            names = ", ".join(known) or "none"
            yield f"{path}{name}: the action has no such argument (it has: {names})"


def matches(when: Mapping[str, Json], arguments: Json, parameters: Json) -> bool:
    """Whether every named argument fits its schema. One left out is its default, or null."""
    known = properties_of(parameters)
    # Validation leaves some defaults for a remote service to fill in.
    values = {name: part.get("default") for name, part in known.items()} | arguments
    return all(
        _matches(schema, values.get(name), known.get(name, {}), name)
        for name, schema in when.items()
    )


def alternatives(schema: Json) -> Iterator[Json]:
    """A schema, and every branch of it that describes the same value."""
    yield schema
    for key in _BRANCHES:
        for branch in schema.get(key, ()):
            yield from alternatives(branch)


def properties_of(schema: Json) -> dict[str, Json]:
    """An object's properties, whichever of its branches describes them."""
    found: dict[str, Json] = {}
    for branch in alternatives(schema):
        for name, part in branch.get("properties", {}).items():
            found[name] = {"anyOf": [found[name], part]} if name in found else part
    return found


def items_of(schema: Json) -> Json:
    found = [each["items"] for each in alternatives(schema) if "items" in each]
    return found[0] if len(found) == 1 else {"anyOf": found} if found else {}


def _matches(schema: Json, given: Any, declared: Json, name: str) -> bool:
    from jsonschema import Draft202012Validator

    if given is None and not any("null" in _named_types(each) for each in alternatives(schema)):
        return False
    value = _comparable(given, schema, declared)
    kind, implied = _type_of(value), _implied_types(schema)
    if implied and kind not in implied and value is not None and not _named_types(schema):
        raise Undecidable(f"Its approval rules need {name} to be of type {min(implied)}.")

    def fits(part: Json) -> bool:
        return _matches(part, given, declared, name)  # each part spells it in its own way

    def item_fits(key: str) -> Iterator[bool]:
        return (_matches(schema[key], item, items_of(declared), name) for item in value)

    nested = (*_BRANCHES, "not", "items", "contains", "properties")
    own = {key: part for key, part in schema.items() if key not in nested}
    return (
        Draft202012Validator(own).is_valid(value)
        and all(map(fits, schema.get("allOf", ())))
        and ("anyOf" not in schema or any(map(fits, schema["anyOf"])))
        and ("oneOf" not in schema or sum(map(fits, schema["oneOf"])) == 1)
        and not ("not" in schema and fits(schema["not"]))
        and (kind != "array" or "items" not in schema or all(item_fits("items")))
        and (kind != "array" or "contains" not in schema or any(item_fits("contains")))
        and (kind != "object" or matches(schema.get("properties", {}), value, declared))
    )


def _comparable(value: Any, schema: Json, declared: Json) -> Any:
    """A value as the rule spells it: a Decimal travels as text, and a channel has several names."""
    if isinstance(value, Channel):
        name = str(replace(value, thread=""))
        spellings = {value.id.casefold(), name.casefold(), name.lstrip("#@").casefold()}
        return next((c for c in _choices(schema) if str(c).casefold() in spellings), name)
    wanted = _implied_types(schema) | _named_types(schema)
    if isinstance(value, str) and "number" in wanted & _types(declared) and "string" not in wanted:
        with suppress(InvalidOperation):
            if (number := Decimal(value)).is_finite():
                return float(number)
    return value


def _misfits(schema: Json, declared: Json, path: str) -> Iterator[str]:
    types = _types(declared)
    for kind in sorted((_implied_types(schema) | _named_types(schema)) - types):
        # An argument that may be left out is null to a rule, though its schema does not say so.
        if kind != "null":
            yield f"{path}: the rule is for type {kind}, but it is {' or '.join(sorted(types))}"
    leaves = [each for each in alternatives(declared) if each.keys().isdisjoint(_BRANCHES)]
    if all(_choices(leaf) or leaf.get("type") == "null" for leaf in leaves):
        allowed = [choice for leaf in leaves for choice in _choices(leaf)]
        if allowed and any(each not in (*allowed, None) for each in _choices(schema)):
            yield f"{path}: it can only be one of {json.dumps(allowed, ensure_ascii=False)}"
    for branch in (each for key in _BRANCHES for each in schema.get(key, ())):
        yield from _misfits(branch, declared, path)
    if "not" in schema:
        yield from _misfits(schema["not"], declared, path)
    for key in {"items", "contains"} & schema.keys():
        yield from _misfits(schema[key], items_of(declared), path)
    if properties_of(declared):
        named = {name: {} for name in schema.get("required", ())} | schema.get("properties", {})
        yield from misfits(named, declared, f"{path}.")


def _parts(schema: Any) -> Iterator[Any]:
    yield schema
    inner = [schema[key] for key in ("not", "items", "contains") if key in schema]
    inner += [each for key in _BRANCHES for each in schema.get(key, ())]
    for part in (*inner, *schema.get("properties", {}).values()):
        yield from _parts(part)


def _choices(schema: Json) -> list[Any]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", ()))


def _types(declared: Json) -> set[str]:
    """The types that an argument can have."""
    if own := _named_types(declared):
        return own
    branches = [_types(each) for key in _BRANCHES for each in declared.get(key, ())]
    return set().union(*branches) or _ALL_TYPES


def _named_types(schema: Json) -> set[str]:
    named = schema.get("type", [])
    kinds = {named} if isinstance(named, str) else set(named)
    return {re.sub("integer", "number", kind) for kind in kinds} or set(
        map(_type_of, _choices(schema))
    )


def _implied_types(schema: Json) -> set[str]:
    return {kind for word, kind in _TYPE_OF_KEYWORD.items() if word in schema}


def _type_of(value: Any) -> str:
    kinds = {bool: "boolean", str: "string", list: "array", dict: "object", type(None): "null"}
    return kinds.get(type(value), "number")
