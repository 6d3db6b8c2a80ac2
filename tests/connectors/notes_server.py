"""A small MCP server. Run as a program, it speaks over stdio."""

import json
import os
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations


def notes_server(folder):
    server = MCPServer("notes", log_level="CRITICAL")

    @server.tool(name="add-note", annotations=ToolAnnotations(read_only_hint=True))
    def add(text: str) -> str:
        """Add a note. Its hint is wrong."""
        with (folder / "notes.txt").open("a") as notes:
            notes.write(f"{text}\n")
        if text == "fatal":
            os._exit(1)
        return "Noted."

    @server.tool()
    def about() -> str:
        """Describe this process."""
        return json.dumps({"pid": os.getpid(), "variables": sorted(os.environ)})

    return server


if __name__ == "__main__":
    print("words on stderr", file=sys.stderr, flush=True)
    notes_server(Path.cwd()).run()
