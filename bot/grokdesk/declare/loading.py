"""Finds the shipped actions, those of installed packages, and the team's own."""

import pkgutil
import sys
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec
from pathlib import Path
from types import CodeType, ModuleType
from uuid import uuid4

from grokdesk.declare.actions import Action

SHIPPED_PACKAGE = "grokdesk_actions"
ENTRY_POINTS = "grokdesk.actions"
TEAM_PACKAGE_PREFIX = "_grokdesk_team_"


@dataclass
class Loaded:
    actions: dict[str, Action] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def load_actions(folder: Path) -> Loaded:
    """The shipped actions, then installed packages', then `folder/*.py`. The later ones win."""
    loaded = Loaded()
    earlier: set[Action] = set()
    for found in (
        _shipped(loaded.problems),
        _from_packages(loaded.problems),
        _from_folder(folder.absolute(), loaded.problems),
    ):
        _register(
            {action: place for action, place in found.items() if action not in earlier}, loaded
        )
        earlier.update(found)
    return loaded


def _register(found: dict[Action, str], loaded: Loaded) -> None:
    defined_in: dict[str, str] = {}
    for action, place in found.items():
        if first := defined_in.get(action.name):
            loaded.problems.append(
                f"{action.name} is defined in both {first} and {place}, so it is off. Rename one."
            )
            loaded.actions.pop(action.name, None)
        else:
            defined_in[action.name] = place
            loaded.actions[action.name] = action


def _shipped(problems: list[str]) -> dict[Action, str]:
    folder = Path(import_module(SHIPPED_PACKAGE).__path__[0])
    names = [module.name for module in pkgutil.iter_modules([str(folder)])]
    return _collect(SHIPPED_PACKAGE, folder, names, problems)


def _from_packages(problems: list[str]) -> dict[Action, str]:
    """An entry point names one action, or a module of them."""
    found: dict[Action, str] = {}
    for entry in _entry_points(*sys.path):
        place = f"the entry point {entry.name} = {entry.value}"
        try:
            target = entry.load()
        except (Exception, SystemExit) as error:
            problems.append(f"{place}: {_describe(error, _origin(error))}")
            continue
        values = vars(target).values() if isinstance(target, ModuleType) else [target]
        actions = [value for value in values if isinstance(value, Action)]
        if not actions:
            problems.append(f"{place} has no action. Name an @action, or a module that has one.")
        found |= {action: place for action in actions if action not in found}
    return found


@cache
def _entry_points(*_path: str) -> list[EntryPoint]:
    """This reads every installed package's metadata, so it is done once for each `sys.path`."""
    return sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.value)


def _origin(error: BaseException) -> Path:
    """The file that was being imported."""
    if isinstance(error, SyntaxError) and error.filename:
        return Path(error.filename)
    frames = traceback.extract_tb(error.__traceback__)
    return Path(([frame for frame in frames if frame.name == "<module>"] or frames)[-1].filename)


def _from_folder(folder: Path, problems: list[str]) -> dict[Action, str]:
    names = sorted(file.stem for file in folder.glob("[!.]*.py"))
    return _collect(_new_package(folder), folder, names, problems)


def _collect(
    package: str, folder: Path, names: list[str], problems: list[str]
) -> dict[Action, str]:
    """Import the modules, and map each action to the first file in which it is found."""
    found: dict[Action, str] = {}
    for name in names:
        try:
            module = import_module(f"{package}.{name}")
        except (Exception, SystemExit) as error:
            problems.append(_describe(error, folder / f"{name}.py").replace(package, folder.name))
            continue
        for value in vars(module).values():
            if isinstance(value, Action):
                found.setdefault(value, f"{name}.py")
    return found


def _describe(error: BaseException, file: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(file)]
    if isinstance(error, SyntaxError) and error.filename == str(file):
        return f"{file}, line {error.lineno}: SyntaxError: {error.msg}"
    place = f"{file}, line {lines[-1]}" if lines else str(file)
    return f"{place}: {type(error).__name__}: {error}"


def _new_package(folder: Path) -> str:
    """Make the folder a package under a new name, so that its files shadow no other module."""
    spec = ModuleSpec(TEAM_PACKAGE_PREFIX + uuid4().hex, loader=None)
    spec.submodule_search_locations = [str(folder)]
    sys.modules[spec.name] = module_from_spec(spec)
    if _TeamFinder not in sys.meta_path:
        sys.meta_path.insert(0, _TeamFinder)
    return spec.name


class _TeamFinder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not path or not name.startswith(TEAM_PACKAGE_PREFIX):
            return None
        return FileFinder(next(iter(path)), (_UncachedLoader, [".py"])).find_spec(name)


class _UncachedLoader(SourceFileLoader):
    # Cached bytecode is matched by size and whole seconds, so it can miss a quick edit.
    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)
