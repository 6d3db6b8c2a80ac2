"""Opens a connection as one person for one piece of work, so an idle account holds none."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio
import structlog
from mcp import Client
from mcp.types import CallToolResult, Tool

from grokdesk.errors import ActionError, OutcomeUnknown, Refused
from grokdesk.features.accounts.accounts import Accounts, NotConnected
from grokdesk.features.accounts.auth import AccountAuth
from grokdesk.features.accounts.listings import Listings
from grokdesk.mcp_client.client import (
    MalformedTools,
    call_tool,
    cause_of,
    connected,
    list_tools,
    require_unchanged,
)
from grokdesk.records import Json
from grokdesk.text import digest

MAX_SESSIONS = 32  # at one server, from one replica
LISTING_SECONDS = 20  # to get a turn, connect and list
RESAVE_SECONDS = 3600

log = structlog.get_logger()


def parse_tools(listing: str) -> list[Tool]:
    return [Tool.model_validate(each) for each in json.loads(listing)]


@dataclass(frozen=True)
class Session:
    client: Client
    auth: AccountAuth
    tools: list[Tool]  # as the server has just listed them

    async def call(self, tool: Tool, arguments: Json) -> CallToolResult:
        require_unchanged(tool, self.tools)
        server = self.auth.account.server
        try:
            result = await call_tool(self.client, server, tool.name, arguments)
        except (ActionError, OutcomeUnknown) as error:
            if self.auth.needs_sign_in:  # the server turned the request away, so nothing ran
                raise NotConnected(server) from None
            raise type(error)(self.auth.redact(str(error))) from None
        return CallToolResult.model_validate(self.auth.redact(_as_json(result)))


class Sessions:
    def __init__(self, accounts: Accounts, listings: Listings) -> None:
        self._accounts = accounts
        self._listings = listings
        self._slots = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(MAX_SESSIONS))

    @asynccontextmanager
    async def open(self, server: str, user: str) -> AsyncIterator[Session]:
        """Connect, and store the person's listing. Raises NotConnected, or Refused in an outage."""
        auth = await self._accounts.auth(server, user)
        session, failure = None, None
        try:
            with anyio.fail_after(LISTING_SECONDS) as limit:
                async with AsyncExitStack() as stack:
                    await stack.enter_async_context(self._slots[server])
                    client = await stack.enter_async_context(self._connect(auth))
                    tools = await self._list(client, auth)
                    limit.deadline = float("inf")
                    try:
                        yield (session := Session(client, auth, tools))
                    except Exception as error:  # the client would wrap it in a group
                        failure = error
        except Exception as error:
            # Once the work has begun, its own outcome counts, however the connection ends.
            if session is None:
                if auth.needs_sign_in:
                    raise NotConnected(server) from None
                log.warning("MCP server is down", server=server, cause=cause_of(error))
                raise Refused(f"The server {server} is not answering. Nothing was sent.") from None
        if failure:
            raise failure

    def _connect(self, auth: AccountAuth) -> AbstractAsyncContextManager[Client]:
        label = auth.account.server
        # The account's own address, in case the manifest has just been given another.
        settings = self._accounts.servers[label].model_copy(update={"url": auth.account.url})
        return connected(settings, Path(), MalformedTools(label), auth)

    async def _list(self, client: Client, auth: AccountAuth) -> list[Tool]:
        tools = sorted(await list_tools(client), key=lambda tool: tool.name)
        listing = json.dumps(auth.redact([_as_json(tool) for tool in tools]))
        stored = (await self._listings.of(auth.account.user)).get(auth.account.id)
        is_recent = stored and time.time() - stored.listed_at < RESAVE_SECONDS
        if not (stored and is_recent and stored.digest == digest(listing)):
            await self._listings.save(auth.account, listing)
        return parse_tools(listing)


def _as_json(model: Tool | CallToolResult) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
