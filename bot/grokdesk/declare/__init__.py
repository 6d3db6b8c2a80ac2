"""How a typed function becomes an action, and how action files are loaded."""

from grokdesk.declare.actions import Action, Catalog, action
from grokdesk.declare.context import Audience, Context, Offer, Options
from grokdesk.declare.loading import Loaded, load_actions
from grokdesk.declare.signature import Destination, Markdown
from grokdesk.documents.worker import run_in_process
from grokdesk.records import Attachment, Figure

__all__ = [
    "Action",
    "Attachment",
    "Audience",
    "Catalog",
    "Context",
    "Destination",
    "Figure",
    "Loaded",
    "Markdown",
    "Offer",
    "Options",
    "action",
    "load_actions",
    "run_in_process",
]
