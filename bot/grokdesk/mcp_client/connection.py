"""The connection to one MCP server, which reconnects whenever it is lost."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import anyio
import structlog
from mcp import Client
from mcp.types import CallToolResult, Tool

from grokdesk.errors import ActionError
from grokdesk.mcp_client.client import (
    CONNECT_SECONDS,
    MalformedTools,
    call_tool,
    cause_of,
    connected,
    list_tools,
    require_unchanged,
)
from grokdesk.mcp_client.settings import McpServer
from grokdesk.records import Json

LISTING_SECONDS = 10
RELIST_SECONDS = 30
MAX_PAUSE_SECONDS = 60

log = structlog.get_logger()


class McpConnection:
    def __init__(
        self, label: str, settings: McpServer, folder: Path, on_tools: Callable[[], None]
    ) -> None:
        self.label = label
        self.settings = settings
        self.tools: list[Tool] = []  # the latest listing, kept during an outage
        self.first_attempt_done = asyncio.Event()
        self._filter = MalformedTools(label)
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
                    log.warning("MCP server is down", server=self.label, cause=cause_of(error))
                pause = 1 if self._client else min(2 * pause, MAX_PAUSE_SECONDS)
                self._client = None
                if not self._reconnect.is_set():
                    self._finish_attempt()
                    await self._wait_for_reconnect_request(pause)

    def close(self) -> None:
        self._cancel_scope.cancel()
        self._client = None
        self._finish_attempt()

    async def call(self, tool: Tool, arguments: Json) -> CallToolResult:
        client = await self._live_client()
        require_unchanged(tool, self.tools)
        self._calls += 1
        try:
            return await call_tool(client, self.label, tool.name, arguments)
        finally:
            self._calls -= 1

    async def _live_client(self) -> Client:
        """Return a client that has just answered, since a failed call is never retried."""
        if client := self._client:
            with suppress(Exception), anyio.fail_after(LISTING_SECONDS):
                await self._list_tools(client)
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
            async with connected(self.settings, self._folder, self._filter) as client:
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
        tools = await list_tools(client)
        if tools != self.tools:
            self.tools = tools
            self._on_tools()

    def _finish_attempt(self) -> None:
        self._attempt_done.set()
        self.first_attempt_done.set()

    async def _wait_for_reconnect_request(self, seconds: float) -> bool:
        with anyio.move_on_after(seconds):
            await self._reconnect.wait()
        return self._reconnect.is_set()
