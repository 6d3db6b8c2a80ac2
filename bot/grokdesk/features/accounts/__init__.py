"""Each person's own accounts on MCP servers."""
