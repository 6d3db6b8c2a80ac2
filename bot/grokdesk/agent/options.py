"""Checks the manifest against the actions that exist, and their options and arguments."""

from collections.abc import Container, Iterator

from pydantic import ValidationError

from grokdesk.config import Manifest
from grokdesk.config.features import is_feature_action
from grokdesk.declare import Catalog


def option_faults(actions: Catalog, manifest: Manifest) -> Iterator[str]:
    for name, rule in manifest.actions.items():
        if not rule.enabled or name not in actions:
            continue
        # An HTTP action is checked against this manifest's declaration, not the loaded one.
        if not getattr(rule, "http", None):
            for misfit in rule.misfits(actions[name].function.parameters):
                yield f"actions.{name}.{misfit}"
        path = f"actions.{name}.options"
        try:
            actions[name].parse_options(rule.options)
        except ValidationError as error:
            for fault in error.errors():
                where = ".".join([path, *map(str, fault["loc"])])
                yield f"{where}: {fault['msg'].removeprefix('Value error, ')}"
        except Exception as error:  # a team's own validator can raise anything
            yield f"{path}: checking them raised {type(error).__name__}: {error}"


def missing_actions(known: Container[str], manifest: Manifest) -> Iterator[str]:
    """The actions that are enabled, but that no file or feature provides."""
    for name, rule in manifest.actions.items():
        if rule.enabled and not (name in known or is_feature_action(name, manifest)):
            yield name
