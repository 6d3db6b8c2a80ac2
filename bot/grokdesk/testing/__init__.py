"""Test the whole bot, real SDKs included, between stand-ins for Slack and xAI."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Colleague", "FormRefused", "Office", "Thread"]

if TYPE_CHECKING:
    from grokdesk.testing.colleague import Colleague, FormRefused, Thread
    from grokdesk.testing.office import Office
else:
    # Imported on first use, since pytest loads this package in every project.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'grokdesk.testing' has no attribute {name!r}")
        module = "office" if name == "Office" else "colleague"
        return getattr(import_module(f"grokdesk.testing.{module}"), name)
