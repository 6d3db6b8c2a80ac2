"""The desk's tickets and tools, and the web server that they share with its sign-in."""

import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import aiohttp
import uvicorn
from mcp import types
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import ProviderTokenVerifier
from mcp.server.auth.settings import AuthSettings
from mcp.server.lowlevel import Server
from starlette.routing import Route
from starlette.types import ASGIApp
from uvicorn.lifespan.on import LifespanOn

from grokdesk.testing.tickets.authority import SCOPE, Authority, PresetClient
from grokdesk.testing.tickets.page import sign_in_page


@dataclass
class Ticket:
    number: int
    owner: str
    title: str
    details: str = ""

    def __str__(self) -> str:
        return f"DESK-{self.number}: {self.title}"


class Call(NamedTuple):
    person: str
    tool: str
    arguments: dict[str, Any]


class Page(NamedTuple):
    """Where a browser ended up."""

    url: str
    status: int
    text: str


class TicketDesk:
    """An MCP server with its own authorisation server. Use it with `async with`.

    With `preset`, it registers no clients, and knows only CLIENT_ID with CLIENT_SECRET.
    """

    CLIENT_ID = "desk-client"
    CLIENT_SECRET = "desk-client-secret"

    def __init__(self, *, preset: bool = False, extra_tools: int = 0) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._preset = preset
        self.origin = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.url = f"{self.origin}/mcp"
        self.authority = Authority(self.origin)
        self.tickets: list[Ticket] = []
        self.calls: list[Call] = []
        self.listings: list[str] = []
        self.before_call: Callable[[Call], Awaitable[object]] | None = None
        self.tools: dict[str, types.Tool] = {}
        self.add_tool("my_tickets", "List your open tickets.", read_only=True)
        self.add_tool("file_ticket", "File a ticket.", "title", "details")
        for number in range(extra_tools):
            self.add_tool(f"report_{number}", f"Run saved report {number}.", read_only=True)
        if preset:
            self.authority.clients[self.CLIENT_ID] = PresetClient(
                client_id=self.CLIENT_ID,
                client_secret=self.CLIENT_SECRET,
                token_endpoint_auth_method="client_secret_post",
                redirect_uris=None,
                scope=SCOPE,
            )

    async def __aenter__(self) -> Self:
        config = uvicorn.Config(self._app(), log_config=None, access_log=False, ws="none")
        config.load()
        # Not `serve`, which takes over the process's signals and polls for its end.
        self._web = uvicorn.Server(config)
        self._web.lifespan = LifespanOn(config)
        await self._web.startup([self._listener])
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def stop(self) -> None:
        """Stop at once, as in an outage."""
        if not self._web.started:
            return
        self._web.started = False
        for server in self._web.servers:
            server.close()
        for connection in list(self._web.server_state.connections):
            connection.transport.abort()
        await self._web.lifespan.shutdown()

    @property
    def open_connections(self) -> int:
        return len(self._web.server_state.connections)

    def entry(self, **more: Any) -> dict[str, Any]:
        """The desk's entry for `mcp_servers`."""
        return {"url": self.url, "auth": "user", "read_only": ["my_tickets"]} | more

    def add_ticket(self, owner: str, title: str, details: str = "") -> Ticket:
        self.tickets.append(Ticket(101 + len(self.tickets), owner, title, details))
        return self.tickets[-1]

    def add_tool(self, name: str, description: str, *texts: str, read_only: bool = False) -> None:
        """Add or replace a tool. `texts` names its arguments, of which the first is required."""
        self.tools[name] = types.Tool(
            name=name,
            description=description,
            input_schema={
                "type": "object",
                "properties": {each: {"type": "string"} for each in texts},
                "required": list(texts[:1]),
            },
            annotations=types.ToolAnnotations(read_only_hint=read_only),
        )

    async def authorize(self, url: str, person: str | None) -> str:
        """Sign in at an authorisation URL, or refuse with None. Returns the callback URL."""
        async with aiohttp.ClientSession() as browser:
            return await self._fill_in(browser, url, person)

    async def sign_in(self, link: str, person: str | None) -> Page:
        """Do what a browser would: follow a link to the desk, sign in, and open the callback."""
        async with (
            aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser,
            browser.get(await self._fill_in(browser, link, person)) as response,
        ):
            return Page(str(response.url), response.status, await response.text())

    async def _fill_in(self, browser: aiohttp.ClientSession, link: str, person: str | None) -> str:
        method = (
            "GET" if link.startswith(f"{self.origin}/") else "POST"
        )  # the bot's Continue button
        async with browser.request(method, link) as page:
            text = await page.text()
        if not str(page.url).startswith(f"{self.origin}/sign-in/"):
            raise AssertionError(f"The link did not lead to the desk ({page.status}): {text}")
        form = {"person": person} if person else {"choice": "deny"}
        async with browser.post(page.url, data=form, allow_redirects=False) as response:
            return response.headers["Location"]

    def _app(self) -> ASGIApp:
        server = Server("Ticket Desk", on_list_tools=self._list, on_call_tool=self._call)
        auth = {
            "issuer_url": self.origin,
            "resource_server_url": self.url,
            "validate_token_resource": True,
            "required_scopes": [SCOPE],
            "client_registration_options": {"enabled": not self._preset, "default_scopes": [SCOPE]},
            "revocation_options": {"enabled": True},
        }
        page = partial(sign_in_page, self.authority)
        return server.streamable_http_app(
            auth=AuthSettings.model_validate(auth),
            auth_server_provider=self.authority,
            token_verifier=ProviderTokenVerifier(self.authority),
            custom_starlette_routes=[Route("/sign-in/{request}", page, methods=["GET", "POST"])],
        )

    async def _list(self, _: object, __: object) -> types.ListToolsResult:
        self.listings.append(_caller())
        return types.ListToolsResult(tools=list(self.tools.values()))

    async def _call(self, _: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        call = Call(_caller(), params.name, params.arguments or {})
        self.calls.append(call)
        if self.before_call:
            await self.before_call(call)
        if call.tool not in self.tools:
            return _result(f"There is no tool {call.tool}.", failed=True)
        if call.tool == "my_tickets":
            own = [str(each) for each in self.tickets if each.owner == call.person]
            return _result("\n".join(own) or "You have no open tickets.")
        if call.tool == "file_ticket":
            title, details = call.arguments["title"], call.arguments.get("details", "")
            return _result(f"Filed {self.add_ticket(call.person, title, details)}")
        return _result(f"Ran {call.tool} for {call.person}.")


def _caller() -> str:
    token = get_access_token()
    assert token and token.subject  # the library lets no request through without one
    return token.subject


def _result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)
