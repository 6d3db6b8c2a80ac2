"""Actions that need no Python: HTTP requests from the manifest, and MCP servers' tools."""

from grokdesk.connectors.supply import Connectors

__all__ = ["Connectors"]
