"""Grokdesk, a self-hosted Slack teammate. These names are all that an action needs."""

from importlib import import_module
from typing import TYPE_CHECKING

from grokdesk.cells import as_text
from grokdesk.errors import ActionError, OutcomeUnknown
from grokdesk.proxies import proxy_for

__all__ = [
    "ActionError",
    "Attachment",
    "Audience",
    "Context",
    "Destination",
    "Figure",
    "Markdown",
    "Offer",
    "Options",
    "OutcomeUnknown",
    "action",
    "as_text",
    "proxy_for",
    "run_in_process",
]

if TYPE_CHECKING:
    from grokdesk.declare import (
        Attachment,
        Audience,
        Context,
        Destination,
        Figure,
        Markdown,
        Offer,
        Options,
        action,
        run_in_process,
    )
else:
    # Imported on first use, so that `grokdesk --help` does not wait for pydantic.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'grokdesk' has no attribute {name!r}")
        return getattr(import_module("grokdesk.declare"), name)
