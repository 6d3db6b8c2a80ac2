"""The connection to one MCP server, which reconnects whenever it is lost."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
import structlog
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client import ClientMiddleware, MCPMessage, SendNext
from mcp.client.streamable_http import streamable_http_client
from mcp.types import MISSING_REQUIRED_CLIENT_CAPABILITY, CallToolResult, Tool
from mcp.types.methods import validate_server_result
from pydantic import ValidationError

from grokdesk.errors import ActionError, OutcomeUnknown
from grokdesk.mcp_client.settings import McpServer
from grokdesk.proxies import proxy_for
from grokdesk.records import Json

CONNECT_SECONDS = 30
LISTING_SECONDS = 10
RELIST_SECONDS = 30
MAX_PAUSE_SECONDS = 60
TOOL_FIELDS = ("name", "description", "inputSchema", "annotations", "execution")
STRICTEST_VERSION = "2025-11-25"

log = structlog.get_logger()
# The client's own log lines can quote what a server sent.
for _name in ("mcp.client", "mcp.shared", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class McpConnection:
    def __init__(
        self, label: str, settings: McpServer, folder: Path, on_tools: Callable[[], None]
    ) -> None:
        self.label = label
        self.settings = settings
        self.tools: list[Tool] = []  # the latest listing, kept during an outage
        self.first_attempt_done = asyncio.Event()
        self._malformed: set[str] = set()  # tools that have been logged as such
        self._folder = folder
        self._on_tools = on_tools
        self._client: Client | None = None
        self._calls = 0
        self._attempt_done = asyncio.Event()  # no attempt is under way
        self._reconnect = asyncio.Event()  # a call needs a new connection now
        # Unlike a task's cancellation, this one lets the client finish ending its process.
        self._cancel_scope = anyio.CancelScope()

    async def run(self) -> None:
        pause = 1
        with self._cancel_scope:
            while True:
                self._reconnect.clear()
                self._attempt_done.clear()
                try:
                    await self._stay_connected()
                except Exception as error:
                    log.warning("MCP server is down", server=self.label, cause=_cause(error))
                pause = 1 if self._client else min(2 * pause, MAX_PAUSE_SECONDS)
                self._client = None
                if not self._reconnect.is_set():
                    self._finish_attempt()
                    await self._wait_for_reconnect_request(pause)

    def close(self) -> None:
        self._cancel_scope.cancel()
        self._client = None
        self._finish_attempt()

    async def call(self, tool: str, arguments: Json) -> CallToolResult:
        client = await self._live_client()
        self._calls += 1
        try:
            return await client.call_tool(tool, arguments)
        except Exception as error:
            if isinstance(error, MCPError) and error.code == MISSING_REQUIRED_CLIENT_CAPABILITY:
                raise ActionError(f"The tool needs what this bot lacks: {error}.") from None
            raise OutcomeUnknown(f"The server {self.label} gave no result: {error}.") from None
        finally:
            self._calls -= 1

    async def _live_client(self) -> Client:
        """Return a client that has just answered, since a failed call is never retried."""
        if client := self._client:
            with suppress(Exception), anyio.fail_after(LISTING_SECONDS):
                await client.list_tools()
                return client
            if self._calls:
                raise ActionError(f"The server {self.label} is not answering. Nothing was sent.")
        if (
            self._client is client
            and self._attempt_done.is_set()
            and not self._cancel_scope.cancel_called
        ):
            self._attempt_done.clear()
            self._reconnect.set()
        await self._attempt_done.wait()
        if self._client is None:
            raise ActionError(f"The server {self.label} is down. Nothing was sent.")
        return self._client

    async def _stay_connected(self) -> None:
        with anyio.fail_after(CONNECT_SECONDS) as limit:
            async with _connected(
                self.settings, self._folder, self._drop_malformed_tools
            ) as client:
                await self._list_tools(client)
                limit.deadline = float("inf")
                self._client = client
                self._finish_attempt()
                log.info("MCP server connected", server=self.label, tools=len(self.tools))
                while not await self._wait_for_reconnect_request(RELIST_SECONDS):
                    # A slow server may only be busy with a call, so stay connected.
                    with anyio.move_on_after(LISTING_SECONDS):
                        await self._list_tools(client)

    async def _list_tools(self, client: Client) -> None:
        page = await client.list_tools()
        tools = list(page.tools)
        cursors = set()
        while page.next_cursor and page.next_cursor not in cursors:
            cursors.add(page.next_cursor)
            page = await client.list_tools(cursor=page.next_cursor)
            tools += [tool for tool in page.tools if tool not in tools]  # pages can overlap
        if tools != self.tools:
            self.tools = tools
            self._on_tools()

    async def _drop_malformed_tools(self, message: MCPMessage[Any], send: SendNext) -> Json:
        """Drop malformed tools from a listing, or the client would reject all of it."""
        result = await send(message)
        if message.method != "tools/list":
            return result
        tools = []
        for listed in result["tools"]:
            if tool := _well_formed(listed):
                tools.append(tool)
            elif (name := _name_of(listed)) not in self._malformed:
                self._malformed.add(name)
                action = f"{self.label}_{name}"
                log.error("action not loaded", action=action, problem="it is not a valid MCP tool")
        return result | {"tools": tools}

    def _finish_attempt(self) -> None:
        self._attempt_done.set()
        self.first_attempt_done.set()

    async def _wait_for_reconnect_request(self, seconds: float) -> bool:
        with anyio.move_on_after(seconds):
            await self._reconnect.wait()
        return self._reconnect.is_set()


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


@asynccontextmanager
async def _connected(
    server: McpServer, folder: Path, middleware: ClientMiddleware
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


def _cause(error: BaseException) -> str:
    """The error's type, without its message, which may quote the server."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return type(error).__name__
