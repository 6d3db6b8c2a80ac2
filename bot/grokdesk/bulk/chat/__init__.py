"""Jobs in a thread: proposed on a card, followed in one message, and returned as a file."""

from grokdesk.bulk.chat.delivery import Delivery
from grokdesk.bulk.chat.enrich import EnrichTable, current_owner
from grokdesk.bulk.chat.outlines import TableOutlines
from grokdesk.bulk.chat.row_actions import LentActions

__all__ = ["Delivery", "EnrichTable", "LentActions", "TableOutlines", "current_owner"]
