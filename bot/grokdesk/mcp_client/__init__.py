"""Talks to MCP servers, and makes actions of their tools. Importing it does not load `mcp`."""
