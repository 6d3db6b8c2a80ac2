"""Edits and merges a manifest's raw JSON, in which `${NAME}` is not yet expanded."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

from grokdesk.errors import SetupError
from grokdesk.records import Json


def with_setting(raw: Json, path: tuple[str, ...], value: Any) -> Json:
    edited = section = deepcopy(raw)
    for key in path[:-1]:
        section = section.setdefault(key, {})
        if not isinstance(section, dict):
            raise SetupError(f"{'.'.join(path)} cannot be set: {key} is not an object.")
    section[path[-1]] = value
    return edited


def replay_edit(old: Json, new: Json, onto: Json) -> Json:
    """Apply the difference between `old` and `new` to `onto`, keeping its other values."""
    edited = {key: value for key, value in onto.items() if key in new or key not in old}
    for key, value in new.items():
        if key in old and old[key] == value:
            continue
        before = old.get(key, {})
        is_section = all(isinstance(side, dict) for side in (before, value, onto.get(key)))
        edited[key] = replay_edit(before, value, onto[key]) if is_section else value
    return edited


def flatten(value: Any, redact: Callable[[str], str], *path: str) -> Iterator[tuple[str, Any]]:
    """Yield each setting's dotted path and redacted value."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flatten(inner, redact, *path, str(key))
        if value:
            return
    yield ".".join(path), redact(value) if isinstance(value, str) else value


def deep_merge(base: Json, changes: Json) -> Json:
    return base | {
        key: deep_merge(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }
