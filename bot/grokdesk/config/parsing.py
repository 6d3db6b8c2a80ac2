"""Parses and validates a manifest. Each error message names the key at fault."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from grokdesk.config.features import manifest_model, manifest_schema
from grokdesk.config.manifest import Manifest
from grokdesk.errors import SetupError
from grokdesk.records import Json

KeyPath = tuple[str | int, ...]
VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


class _Pairs(list[tuple[str, Any]]):
    """An object's members as they were written, duplicates included."""


def decode(content: bytes) -> Json:
    """Parse a manifest's JSON, refusing duplicate keys and leaving `${NAME}` unexpanded."""
    try:
        written = json.loads(content.decode("utf-8-sig"), object_pairs_hook=_Pairs)
        if not isinstance(written, _Pairs):
            raise SetupError("it must hold one JSON object")
        raw: Json = _without_duplicates(written, ())
    except UnicodeDecodeError:
        raise SetupError("it is not UTF-8 text; save it as UTF-8") from None
    except json.JSONDecodeError as error:
        raise SetupError(f"line {error.lineno}, column {error.colno}: {_cause(error)}") from None
    except (RecursionError, ValueError):
        raise SetupError("it has a value that is too deep or too long") from None
    return raw


def validate(raw: Json, variables: Mapping[str, str]) -> Manifest:
    faults = [*_unset_variables(raw, variables), *_written_secrets(raw, ())]
    try:
        # As JSON and strictly: "2026-01-31" is then a date, but "false" is not a boolean.
        expanded = json.dumps(_expand(raw, variables))
        manifest = manifest_model().model_validate_json(expanded, strict=True)
    except ValidationError as error:
        faults += map(_explain, error.errors())
    if faults:
        raise SetupError("; ".join(faults))
    return manifest


def values_read(raw: Json, variables: Mapping[str, str]) -> list[str]:
    """The value of every variable that a manifest refers to."""
    return [variables[name] for _, name in _references(raw, ()) if name in variables]


def _cause(error: json.JSONDecodeError) -> str:
    """Explain the common JSON mistakes more clearly than the parser does."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not before and not rest:
        return "the file is empty"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments; remove this one"
    if rest.startswith("```"):
        return "remove the ``` lines around the JSON"
    if before.endswith(",") and rest.startswith(("}", "]")):
        return "remove the comma before this bracket"
    if rest.startswith(("'", "\u201c", "\u201d")):
        return 'use straight double quotes (")'
    return error.msg


def _without_duplicates(value: Any, path: KeyPath) -> Any:
    if isinstance(value, _Pairs):
        for key, count in Counter(key for key, _ in value).items():
            if count > 1:
                raise SetupError(f"{_dotted((*path, key))}: this key is given more than once")
        return {key: _without_duplicates(item, (*path, key)) for key, item in value}
    if isinstance(value, list):
        return [_without_duplicates(item, (*path, index)) for index, item in enumerate(value)]
    return value


def _references(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, str):
        yield from ((path, name) for name in VARIABLE.findall(value))
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _references(item, (*path, key))


def _unset_variables(raw: Json, variables: Mapping[str, str]) -> Iterator[str]:
    for path, name in _references(raw, ()):
        if name not in variables and not _is_switched_off(raw, path):
            yield f"{_dotted(path)}: the environment variable {name} is not set"


def _written_secrets(section: Json, path: KeyPath) -> Iterator[str]:
    for key, value in section.items():
        is_secret = key == "authorization" and path[-3:-1] == ("tools", "mcp")
        is_secret |= key == "secret" and path[-2:] == ("on", "webhook")
        if isinstance(value, dict):
            yield from _written_secrets(value, (*path, key))
        elif is_secret and isinstance(value, str) and not VARIABLE.search(value):
            yield f"{_dotted((*path, key))}: read the secret from the environment, as ${{NAME}}"


def _is_switched_off(raw: Any, path: KeyPath) -> bool:
    match path:
        case ("tools", "mcp", label, str(), *_):
            return raw["tools"]["mcp"][label].get("enabled") is False
        case (section, name, str(), *_):
            # Entries with an `enabled` key: the core's rules, and whatever a feature adds.
            has_switches = section in ("actions", "tools") or section not in Manifest.model_fields
            return has_switches and raw[section][name].get("enabled") is False
    return False


def _expand(value: Any, variables: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return VARIABLE.sub(lambda match: variables.get(match[1], match[0]), value)
    if isinstance(value, dict):
        return {key: _expand(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand(item, variables) for item in value]
    return value


def _explain(fault: ErrorDetails) -> str:
    """Say what is wrong without quoting the value, which may have come from a secret."""
    path, message = fault["loc"], fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        known = _keys_at(path[:-1])
        close = get_close_matches(str(path[-1]), known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"known keys: {', '.join(known)}"
        message = f"unknown key ({hint})"
    return f"{_dotted(path)}: {message}" if path else message


def _keys_at(path: KeyPath) -> list[str]:
    node = schema = manifest_schema()
    for key in path:
        if "items" in node:
            node = node["items"]
        elif "patternProperties" in node:
            (node,) = node["patternProperties"].values()
        else:
            node = node["properties"][key] if "properties" in node else node["additionalProperties"]
        node = node.get("anyOf", [node])[0]  # an optional section
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
    return list(node["properties"])


def _dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))
