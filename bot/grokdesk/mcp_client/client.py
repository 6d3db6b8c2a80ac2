"""Connects to an MCP server, lists its tools and calls one."""

import logging
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from pathlib import Path
from ssl import SSLContext
from typing import Any

import httpx2
import structlog
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client import ClientMiddleware, MCPMessage, SendNext
from mcp.client.streamable_http import streamable_http_client
from mcp.types import MISSING_REQUIRED_CLIENT_CAPABILITY, CallToolResult, Tool
from mcp.types.methods import validate_server_result
from pydantic import ValidationError

from grokdesk.agent.plans import CHANGED
from grokdesk.errors import ActionError, OutcomeUnknown, Refused
from grokdesk.mcp_client.settings import McpServer
from grokdesk.proxies import proxy_for
from grokdesk.records import Json

CONNECT_SECONDS = 30
TOOL_FIELDS = ("name", "description", "inputSchema", "annotations", "execution")
STRICTEST_VERSION = "2025-11-25"

log = structlog.get_logger()
# The client's own log lines can quote what a server sent.
for _name in ("mcp.client", "mcp.shared", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


async def list_tools(client: Client) -> list[Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    cursors = set()
    while page.next_cursor and page.next_cursor not in cursors:
        cursors.add(page.next_cursor)
        page = await client.list_tools(cursor=page.next_cursor)
        tools += [tool for tool in page.tools if tool not in tools]  # pages can overlap
    return tools


def require_unchanged(tool: Tool, listed: list[Tool]) -> None:
    """Refuse a call that was planned, or approved, for a tool that is no longer as it was."""
    if tool not in listed:
        raise Refused(CHANGED)


async def call_tool(client: Client, label: str, tool: str, arguments: Json) -> CallToolResult:
    """Send one call. It is never repeated, as a failure may have come after its effect."""
    try:
        return await client.call_tool(tool, arguments)
    except Exception as error:
        if isinstance(error, MCPError) and error.code == MISSING_REQUIRED_CLIENT_CAPABILITY:
            raise ActionError(f"The tool needs what this bot lacks: {error}.") from None
        raise OutcomeUnknown(f"The server {label} gave no result: {error}.") from None


class MalformedTools:
    """Middleware that drops malformed tools from a listing, or the client would reject it all."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._logged: set[str] = set()

    async def __call__(self, message: MCPMessage[Any], send: SendNext) -> Json:
        result = await send(message)
        if message.method != "tools/list":
            return result
        tools = []
        for listed in result["tools"]:
            if tool := _well_formed(listed):
                tools.append(tool)
            elif (name := _name_of(listed)) not in self._logged:
                self._logged.add(name)
                action = f"{self._label}_{name}"
                log.error("action not loaded", action=action, problem="it is not a valid MCP tool")
        return result | {"tools": tools}


def _well_formed(listed: Any) -> Json | None:
    """The fields that the bot uses, with the schema's type filled in. None if they are invalid."""
    if not (isinstance(listed, dict) and isinstance(schema := listed.get("inputSchema"), dict)):
        return None
    tool = {field: listed[field] for field in TOOL_FIELDS if listed.get(field) is not None}
    tool["inputSchema"] = {"type": "object"} | schema
    try:
        validate_server_result("tools/list", STRICTEST_VERSION, {"tools": [tool]})
    except ValidationError:
        return None
    return tool


def _name_of(listed: Any) -> str:
    return str(listed.get("name") if isinstance(listed, dict) else None)[:64]


@cache
def tls_context() -> SSLContext:
    """Made once, since loading the certificates holds up everything for about 16 ms."""
    return httpx2.create_ssl_context()


@asynccontextmanager
async def connected(
    server: McpServer, folder: Path, middleware: ClientMiddleware, auth: httpx2.Auth | None = None
) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        if server.command:
            program = StdioServerParameters(
                command=server.command, args=server.args, env=server.env, cwd=folder
            )
            nowhere = stack.enter_context(Path(os.devnull).open("w"))  # noqa: ASYNC230, SIM115
            transport = stdio_client(program, errlog=nowhere)
        else:
            timeout = httpx2.Timeout(CONNECT_SECONDS, read=None)
            http = httpx2.AsyncClient(
                auth=auth,
                verify=tls_context(),
                headers=server.headers,
                timeout=timeout,
                trust_env=False,
                proxy=proxy_for(str(server.url)),
            )
            transport = streamable_http_client(
                str(server.url),
                http_client=await stack.enter_async_context(http),
                keep_open_on_network_error=True,
            )
        client = Client(transport, cache=None, validate_tool_results=False, middleware=[middleware])
        yield await stack.enter_async_context(client)


def cause_of(error: BaseException) -> str:
    """The error's type, without its message, which may quote the server."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return type(error).__name__
