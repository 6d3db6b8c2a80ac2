"""Holds the manifest to the options that each enabled action declares."""

from collections.abc import Iterator

from pydantic import ValidationError

from grokdesk.config import Manifest
from grokdesk.declare import Catalogue


def option_faults(actions: Catalogue, manifest: Manifest) -> Iterator[str]:
    for name, rule in manifest.actions.items():
        if not rule.enabled or name not in actions:
            continue
        path = f"actions.{name}.options"
        try:
            actions[name].parse_options(rule.options)
        except ValidationError as error:
            for fault in error.errors():
                where = ".".join([path, *map(str, fault["loc"])])
                yield f"{where}: {fault['msg'].removeprefix('Value error, ')}"
        except Exception as error:  # a team's own validator can raise anything
            yield f"{path}: checking them raised {type(error).__name__}: {error}"
