"""An MCP server on loopback with 100 tools. Under five labels, it gives a bot 500."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import product

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from uvicorn.lifespan.on import LifespanOn

from grokdesk.records import Json

LABELS = "billing", "code", "crm", "tracker", "wiki"
VERBS = "approve assign copy create delete export get list share update"
NOUNS = "board comment contact file invoice issue label page project release"
PAIRS = list(product(VERBS.split(), NOUNS.split()))
DETAILS = "It takes the record's id, and returns its fields with a link to it. " * 3
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}


@dataclass
class Vendor:
    url: str
    calls: list[str] = field(default_factory=list)

    def manifest(self, labels: tuple[str, ...] = LABELS) -> Json:
        """The manifest's keys that switch on all of its tools under each label."""
        reads = [f"{verb}_{noun}" for verb, noun in PAIRS if verb in ("get", "list")]
        server = {"url": self.url, "read_only": reads, "outbound": False}
        names = (f"{label}_{verb}_{noun}" for label in labels for verb, noun in PAIRS)
        return {
            "mcp_servers": dict.fromkeys(labels, server),
            "actions": {name: {"enabled": True} for name in names},
        }

    async def list_tools(self, _: object, __: object) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=f"{verb}_{noun}",
                description=f"{verb.title()} one {noun}. {DETAILS}",
                input_schema=SCHEMA,
            )
            for verb, noun in PAIRS
        ]
        return types.ListToolsResult(tools=tools)

    async def call(self, _: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        self.calls.append(params.name)
        return types.CallToolResult(content=[types.TextContent(text=f"Ran {params.name}.")])


@asynccontextmanager
async def serving_vendor() -> AsyncIterator[Vendor]:
    listener = socket.create_server(("127.0.0.1", 0))
    vendor = Vendor(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp")
    server = Server("Vendor", on_list_tools=vendor.list_tools, on_call_tool=vendor.call)
    config = uvicorn.Config(server.streamable_http_app(), log_config=None, ws="none")
    config.load()
    # Not `serve`, which takes over the process's signals and polls for its end.
    web = uvicorn.Server(config)
    web.lifespan = LifespanOn(config)
    await web.startup([listener])
    try:
        yield vendor
    finally:
        for each in web.servers:
            each.close()
        for connection in list(web.server_state.connections):
            connection.transport.abort()
        await web.lifespan.shutdown()
