"""The only code that knows xAI's API."""

from grokdesk.grok.client import Grok
from grokdesk.grok.router import Router, check_api

__all__ = ["Grok", "Router", "check_api"]
