"""The only code that knows xAI's API."""

from grokdesk.grok.client import Grok

__all__ = ["Grok"]
