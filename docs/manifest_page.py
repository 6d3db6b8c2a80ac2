"""Writes manifest.md from the pydantic models. `make schema` runs it."""

import json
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

`make schema` writes this page from the models, so make changes there.
"""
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
    schemas = model.model_json_schema()["properties"]
    lines = [f"## `{path}`" if path else f"## {title}", ""]
    shared = Rule.model_fields if model is not Rule and issubclass(model, Rule) else {}
    fields = {name: field for name, field in model.model_fields.items() if name not in shared}
    if shared:
        lines += [f"The keys of [every rule](#every-rule){', and:' if fields else '.'}", ""]
    if not fields:
        yield "\n".join(lines)
        return
    lines += ["| Key | Type | Default | Description |", "|---|---|---|---|"]
    below: list[str] = []
    for name, field in fields.items():
        key = field.alias or name
        place = f"{path}.{key}".lstrip(".")
        if not field.description:
            raise ValueError(f"{place} has no description")
        kind = _type(schemas[key])
        if field.default is None:
            kind = kind.removesuffix(" or null")
        for inner, inner_path in _models_in(field.annotation, place):
            anchor = "".join(letter for letter in inner_path if letter not in ".<>")
            kind = f"[{kind}](#{anchor})"
            below += _sections(inner, inner_path)
        description = " ".join(field.description.split()).replace("|", r"\|")
        lines.append(f"| `{key}` | {kind} | {_default(field)} | {description} |")
    yield "\n".join(lines) + "\n"
    yield from below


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
        kind = f"list of {_type(schema['items'])}" if schema.get("items") else "list"
    elif isinstance(values, dict):
        kind = f"map of {_type(values)}"
    bounds = [form.format(schema[key]) for key, form in BOUNDS.items() if key in schema]
    return f"{kind} ({', '.join(bounds)})" if bounds else kind


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value is None:
        return ""
    if isinstance(value, BaseModel):
        return "off" if getattr(value, "enabled", None) is False else "its keys' defaults"
    written = json.dumps(value)
    return f"`{written}`" if len(written) < 60 else "as `init` writes it"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
