"""Simplifies a function's JSON Schema to what every Grok endpoint accepts.

Removed constraints move into the description. Arguments are still validated against the original.
"""

import json
from collections.abc import Iterator
from typing import Any

from grokdesk.records import Json

LIMITS = {
    "minLength": "Minimum length: {}.",
    "maxLength": "Maximum length: {}.",
    "minItems": "Minimum number of items: {}.",
    "maxItems": "Maximum number of items: {}.",
    "minContains": "Minimum number of matching items: {}.",
    "maxContains": "Maximum number of matching items: {}.",
    "minProperties": "Minimum number of keys: {}.",
    "maxProperties": "Maximum number of keys: {}.",
    "pattern": "Must match the regular expression {}",  # xAI's dialect is not Python's
}
COMBINERS = ("allOf", "anyOf", "oneOf")
# Only these hold schemas. Anything else, such as a default, is data and stays as it is.
ONE_SCHEMA = {"items", "propertyNames", "contains", "not", "if", "then", "else"}
SCHEMA_LISTS = {*COMBINERS, "prefixItems"}
SCHEMAS_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}


def portable(schema: Json) -> Json:
    """Return the simplified schema."""
    simple = _simplified(schema, schema, "#")
    return _one_object(simple, schema) if simple.keys() & {*COMBINERS, "$ref"} else simple


def _simplified(node: Any, root: Json, path: str) -> Json:
    """Simplify one node. `path` is its address, as a $ref would give it."""
    if not isinstance(node, dict):
        return {}  # `true`, which allows anything
    kept: Json = {}
    notes = [words.format(node[key]) for key, words in LIMITS.items() if key in node]
    for key, value in node.items():
        inner = f"{path}/{key}"
        if key in LIMITS or (key in ("enum", *SCHEMA_LISTS) and not value):
            continue
        if key in ("enum", "const") and "/" in (listed := json.dumps(value, ensure_ascii=False)):
            notes.append(f"Must be {'one of ' if key == 'enum' else ''}{listed}.")
            if all(isinstance(each, str) for each in (value if key == "enum" else [value])):
                kept.setdefault("type", "string")
        elif key == "$ref" and _leads_to(path, value, root, set()):
            outer = _target(value, root)
            kept |= {"type": outer.get("type", "object"), "additionalProperties": True}
            notes.append(f"Nested, with the keys {json.dumps(list(outer.get('properties', {})))}.")
        elif key in SCHEMAS_BY_NAME:
            allowed = {name: part for name, part in value.items() if part is not False}
            kept[key] = {n: _simplified(part, root, f"{inner}/{n}") for n, part in allowed.items()}
        elif isinstance(value, list) and (key in SCHEMA_LISTS or key == "items"):
            parts = [_simplified(part, root, f"{inner}/{n}") for n, part in enumerate(value)]
            if key == "items":
                notes.append(f"The items, in order: {json.dumps(parts, ensure_ascii=False)}.")
            kept[key] = _any_of(parts) if key == "items" else parts
        elif key in ONE_SCHEMA or (key == "additionalProperties" and isinstance(value, dict)):
            if value is not False:
                kept[key] = _simplified(value, root, inner)
        else:
            kept[key] = value
    return _described(kept, notes)


def _one_object(node: Json, root: Json) -> Json:
    """Merge the root's branches into one plain object, as xAI requires."""
    merged = {key: value for key, value in node.items() if key not in (*COMBINERS, "$ref")}
    parts = [_one_object(part, root) for part in node.get("allOf", ())]
    if ref := node.get("$ref"):  # never circular, as those are gone
        parts.append(_one_object(_simplified(_target(ref, root), root, ref), root))
    properties: Json = dict(node.get("properties", {}))
    required = list(node.get("required", ()))
    notes = []
    for part in parts:
        for name, schema in part["properties"].items():
            properties[name] = schema | properties.get(name, {})
        required += part.get("required", ())
        notes.append(part.get("description", ""))
    for combiner in ("anyOf", "oneOf"):
        if branches := [_one_object(branch, root) for branch in node.get(combiner, ())]:
            for name in dict.fromkeys(name for each in branches for name in each["properties"]):
                options = [b["properties"][name] for b in branches if name in b["properties"]]
                properties.setdefault(name, _any_of(options))
            needs = [branch.get("required", ()) for branch in branches]
            required += [name for name in needs[0] if all(name in each for each in needs)]
            forms = json.dumps(branches, ensure_ascii=False)
            count = "exactly" if combiner == "oneOf" else "at least"
            notes.append(f"The arguments must match {count} one of these forms: {forms}")
    merged |= {"type": "object", "properties": properties}
    if required:
        merged["required"] = list(dict.fromkeys(required))
    return _described(merged, notes)


def _any_of(options: list[Json]) -> Json:
    distinct = [option for n, option in enumerate(options) if option not in options[:n]]
    return {"anyOf": distinct} if len(distinct) > 1 else next(iter(distinct), {})


def _described(node: Json, notes: list[str]) -> Json:
    if not any(notes):
        return node
    return node | {"description": " ".join(filter(None, [node.get("description"), *notes]))}


def _leads_to(path: str, ref: str, root: Json, followed: set[str]) -> bool:
    """Whether following a reference comes back to `path`, which makes the schema circular."""
    if f"{path}/".startswith(f"{ref}/"):
        return True
    followed.add(ref)
    onward = _references(_target(ref, root))
    return any(each not in followed and _leads_to(path, each, root, followed) for each in onward)


def _target(ref: str, root: Json) -> Json:
    node: Any = root
    for step in ref.split("/")[1:]:
        node = node.get(step) if isinstance(node, dict) else None
    return node if isinstance(node, dict) else {}


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if isinstance(ref := node.get("$ref"), str):
            yield ref
        node = list(node.values())
    if isinstance(node, list):
        for part in node:
            yield from _references(part)
