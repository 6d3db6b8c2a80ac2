"""Actions that need no Python: HTTP requests from the manifest, and MCP servers' tools."""
