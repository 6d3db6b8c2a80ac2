"""How a typed function becomes an action, and how action files are loaded."""

from grokdesk.declare.actions import Action, action
from grokdesk.declare.catalog import Catalog
from grokdesk.declare.context import Context, Offer
from grokdesk.declare.loading import Loaded, load_actions
from grokdesk.declare.options import Audience, Options
from grokdesk.declare.signature import Destination
from grokdesk.records import Attachment

__all__ = [
    "Action",
    "Attachment",
    "Audience",
    "Catalog",
    "Context",
    "Destination",
    "Loaded",
    "Offer",
    "Options",
    "action",
    "load_actions",
]
