"""Adds each feature's keys to the manifest, from `features/<name>/settings.py`.

There, a subclass of `Manifest`, `Limits` or `ActionEntry` adds its fields to that section:

    class NoteSettings(Manifest):
        max_notes: int = 100
        '''The most notes that one person may keep.'''

The feature reads it as `NoteSettings.of(manifest).max_notes`. `make schema` adds it to the manual.
The file may also define `requirements(manifest) -> Requirements`.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import GenericAlias
from typing import Any, NamedTuple, TypeVar, cast

from pydantic import Field, create_model

from grokdesk.config.manifest import ActionEntry, Limits, Manifest, Section
from grokdesk.discovery import feature_modules
from grokdesk.records import Json

S = TypeVar("S", bound=Section)


class Extra(NamedTuple):
    """An optional dependency, installed as `grokdesk[name]`."""

    name: str
    module: str  # importable once it is installed
    needed_by: str


@dataclass(frozen=True, kw_only=True)
class Requirements:
    """What a feature needs under one manifest, for the Slack app and `grokdesk doctor`."""

    scopes: Sequence[str] = ()  # Slack bot scopes
    events: Sequence[str] = ()  # Slack bot events
    extras: Sequence[Extra] = ()
    port_needed_by: str = ""  # what it serves on PORT, if anything
    xai_models: Mapping[str, str] = field(default_factory=dict)  # by the key that names each
    # For `doctor`, by subject. Each is given the manifest's path, and returns the faults.
    checks: Mapping[str, Callable[[Path], list[str]]] = field(default_factory=dict)
    # The actions that it supplies once it runs, so that their rules are not reported as typos.
    actions: Sequence[str] = ()
    action_prefixes: tuple[str, ...] = ()
    # What its keys refer to, by key, for `doctor` to look up.
    called_actions: Mapping[str, Sequence[str]] = field(default_factory=dict)
    playbooks: Mapping[str, str] = field(default_factory=dict)
    members: Mapping[str, Sequence[str]] = field(default_factory=dict)  # people and user groups
    channels: Mapping[str, str] = field(default_factory=dict)  # which the bot must be in


def feature_requirements(manifest: Manifest) -> list[Requirements]:
    modules = feature_modules("settings")
    return [module.requirements(manifest) for module in modules if hasattr(module, "requirements")]


def is_feature_action(name: str, manifest: Manifest) -> bool:
    """Whether a feature says that it supplies this action."""
    return any(
        name in each.actions or name.startswith(each.action_prefixes)
        for each in feature_requirements(manifest)
    )


@cache
def manifest_model() -> type[Manifest]:
    """`Manifest` with every feature's keys. Built on first use, as features import this package."""
    limits, entry = _extended(Limits), _extended(ActionEntry)
    fields = Manifest.model_fields
    return _extended(
        Manifest,
        limits=(limits, Field(default=limits(), description=fields["limits"].description)),
        actions=(GenericAlias(dict, (str, entry)), fields["actions"]),
    )


def manifest_schema() -> Json:
    """The JSON Schema of manifest.json, for editors."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | manifest_model().model_json_schema()


def _extended(base: type[S], **overrides: Any) -> type[S]:
    """A model that inherits from every feature's subclass of `base`."""
    subclasses: list[type[Section]] = [
        value
        for module in feature_modules("settings")
        for value in vars(module).values()
        if isinstance(value, type) and base in value.__bases__
    ]
    keys = list(base.model_fields)
    for subclass in subclasses:
        added = inspect.get_annotations(subclass).keys() & subclass.model_fields.keys()
        if taken := sorted(added.intersection(keys)):
            raise TypeError(f"{subclass.__module__} redefines the manifest key {taken[0]}")
        at = keys.index(subclass.listed_after) + 1 if subclass.listed_after else len(keys)
        keys[at:at] = [key for key in subclass.model_fields if key in added]
    # pydantic takes the order of fields from the last base.
    placeholders: dict[str, Any] = dict.fromkeys(keys, Any)
    order = create_model("Order", __base__=Section, **placeholders)
    bases: Any = (*subclasses, base, order)
    model = create_model(base.__name__, __base__=bases, __doc__=base.__doc__, **overrides)
    return cast(type[S], model)
