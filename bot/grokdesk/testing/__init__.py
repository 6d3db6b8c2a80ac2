"""Test the whole bot, real SDKs included, between stand-ins for Slack and xAI."""

from grokdesk.testing.colleague import Colleague, Thread
from grokdesk.testing.office import Office

__all__ = ["Colleague", "Office", "Thread"]
