"""Optional libraries: how to install those of an extra, and how to leave others unloaded."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import requires
from types import ModuleType
from typing import Any


def install_command(extra: str) -> str:
    """The command that adds an extra's libraries to the Python that is running.

    It names the libraries, not Grokdesk, so it works from any folder, for a wheel or a checkout.
    """
    listed = (each.partition(";") for each in requires("grokdesk") or ())
    libraries = [name.strip() for name, _, marker in listed if f"extra == '{extra}'" in marker]
    return shlex.join([sys.executable, "-m", "pip", "install", *libraries])


def needs_extra(feature: str, extra: str) -> str:
    """Say that a feature needs an extra, and end with the command that installs it."""
    return f"{feature} needs the {extra} extra. To install it, run: {install_command(extra)}"


@contextmanager
def without(*libraries: str) -> Iterator[None]:
    """Let the imports in this block take these libraries as not installed, unless already loaded.

    For a dependency that loads whatever it finds, to offer features that Grokdesk does not use.
    """
    hidden = [name for name in libraries if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


class _Deferred(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


@contextmanager
def deferring(library: str) -> Iterator[None]:
    """Let `import library` in this block load it only when it is first used.

    For a dependency that insists on a library which only its unused parts need.
    """
    sys.modules.setdefault(library, _Deferred(library))
    try:
        yield
    finally:
        if isinstance(sys.modules.get(library), _Deferred):
            del sys.modules[library]
