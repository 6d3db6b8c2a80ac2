"""Finds a module of the same name in every feature's folder."""

import pkgutil
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

FEATURES_PACKAGE = "grokdesk.features"


def feature_modules(name: str) -> list[ModuleType]:
    """Import `features/*/<name>`, whether or not `app` lists the feature."""
    folders = pkgutil.iter_modules(import_module(FEATURES_PACKAGE).__path__)
    paths = [f"{FEATURES_PACKAGE}.{folder.name}.{name}" for folder in folders if folder.ispkg]
    return [import_module(path) for path in paths if find_spec(path)]
