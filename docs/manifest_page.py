"""Writes manifest.md from the pydantic models. `make schema` runs it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from grokdesk.config import Rule, manifest_model
from grokdesk.declare.loading import SHIPPED_PACKAGE, load_actions

PAGE = Path(__file__).with_name("manifest.md")
INTRODUCTION = """\
# Manifest reference

Every key of `manifest.json`. [Configuration](configuration.md) has examples. A default is what
applies when the key is absent; `grokdesk init` switches more on. Where no default is shown, the key
may be absent or null.

`make schema` writes this page from the models.
"""
ABSENT = re.compile(r" Absent means ([^.]+)\.$")
MAX_INLINE_KEYS = 3
BOUNDS = {
    "minimum": "≥ {:,}",
    "exclusiveMinimum": "> {:,}",
    "maximum": "≤ {:,}",
    "exclusiveMaximum": "< {:,}",
    "minItems": "at least {}",
    "maxItems": "at most {}",
}


def page() -> str:
    top, *below = _sections(manifest_model(), "")
    sections = [INTRODUCTION, top, *_sections(Rule, "", "Every rule"), *below]
    shipped = load_actions(PAGE.parent / "actions").actions
    for name, action in sorted(shipped.items()):
        if action.options and action.__module__.startswith(f"{SHIPPED_PACKAGE}."):
            sections += _sections(action.options, f"actions.{name}.options")
    return "\n".join(sections)


def _sections(model: type[BaseModel], path: str, title: str = "Top level") -> Iterator[str]:
    lines = [f"## `{path}`" if path else f"## {title}", ""]
    shared = _rule_keys(model) if path else []
    below: list[str] = []
    rows = list(_rows(model, path, "", below, shared, {}))
    if shared:
        keys = "The keys" if "enabled" in shared else "`channels` and `users`"
        lines += [f"{keys} of [every rule](#every-rule){', and:' if rows else '.'}", ""]
    if rows:
        lines += ["| Key | Type | Default | Description |", "|---|---|---|---|", *rows, ""]
    yield "\n".join(lines)
    yield from below


def _rule_keys(model: type[BaseModel]) -> list[str]:
    """The model's keys that mean what they do in a rule, and so are described once."""
    fields = model.model_fields
    keys = [
        name
        for name, field in Rule.model_fields.items()
        if name in fields and fields[name].default == field.default
    ]
    return keys if {"channels", "users"} <= set(keys) else []


def _rows(
    model: type[BaseModel],
    path: str,
    prefix: str,
    below: list[str],
    skipped: list[str],
    shown: dict[type[BaseModel], str],
) -> Iterator[str]:
    """A row for each key. A small object's keys follow it, and a larger one gets a section."""
    schemas = model.model_json_schema()["properties"]
    for name, field in model.model_fields.items():
        if name in skipped:
            continue
        key = prefix + (field.alias or name)
        if not field.description:
            raise ValueError(f"{path}.{key} has no description")
        kind = _type(schemas[field.alias or name])
        if field.default is None:
            kind = kind.removesuffix(" or null")
        inner_rows: list[str] = []
        for inner, inner_key in _models_in(field.annotation, key):
            if inner in shown:
                kind = f"as `{shown[inner]}`"
            elif path and len(inner.model_fields) <= MAX_INLINE_KEYS and not _rule_keys(inner):
                shown[inner] = key
                inner_rows += _rows(inner, path, f"{inner_key}.", below, [], shown)
            else:
                place = f"{path}.{inner_key}".lstrip(".")
                anchor = "".join(letter for letter in place if letter not in ".<>")
                kind = f"[{kind}](#{anchor})"
                below += _sections(inner, place)
        description = " ".join(field.description.split()).replace("|", r"\|")
        default = _default(field)
        if not default and (absent := ABSENT.search(description)):
            description, default = description[: absent.start()], absent[1]
        yield f"| `{key}` | {kind} | {default} | {description} |"
        yield from inner_rows


def _models_in(annotation: Any, path: str) -> Iterator[tuple[type[BaseModel], str]]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is dict:
        yield from _models_in(arguments[1], f"{path}.<name>")
    elif origin in (Annotated, Union, UnionType, list):
        for argument in arguments:
            yield from _models_in(argument, path)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation, path


def _type(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if "enum" in schema:
        return ", ".join(f"`{json.dumps(value)}`" for value in schema["enum"])
    kind: str = schema.get("format", schema.get("type", "object"))
    values = next(iter(schema.get("patternProperties", {}).values()), None)
    values = values or schema.get("additionalProperties")
    if kind == "array":
        kind = f"list[{_type(schema['items'])}]" if schema.get("items") else "list"
    elif isinstance(values, dict):
        kind = f"map[{_type(values)}]"
    bounds = [form.format(schema[key]) for key, form in BOUNDS.items() if key in schema]
    return f"{kind} ({', '.join(bounds)})" if bounds else kind


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value is None:
        return ""
    if isinstance(value, BaseModel):
        return "off" if getattr(value, "enabled", None) is False else "`{}`"
    written = json.dumps(value)
    return f"`{written}`" if len(written) < 60 else "as `init` writes it"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
