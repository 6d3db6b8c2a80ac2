"""The actions that each person has through their accounts, from listings that are stored."""

import time
from collections import ChainMap, OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

import structlog

from grokdesk.agent.access import Access
from grokdesk.agent.store.calls import Calls
from grokdesk.declare import Action, Catalog, Context
from grokdesk.errors import Refused
from grokdesk.features.accounts.accounts import Accounts, NotConnected
from grokdesk.features.accounts.listings import Listings
from grokdesk.features.accounts.waiting import WaitingQuestions
from grokdesk.mcp_client.settings import McpServer
from grokdesk.policy import NOBODY_ASKED, ONLY_DIRECT
from grokdesk.records import Call, Channel, Function, Json

if TYPE_CHECKING:
    from grokdesk.features.accounts.sessions import Sessions

MAX_CACHED_LISTINGS = 64
STALE_SECONDS = 86_400
CONNECT = "It needs the person's own {0} account. They connect it with `/grok connect {0}`."
MORE_RIGHTS = (
    "Nothing was done: {0} wants more permission for this. "
    "The person can give it by signing in again, with `/grok connect {0}`."
)

log = structlog.get_logger()


class OwnTools:
    def __init__(self, accounts: Accounts, access: Access, catalog: Catalog) -> None:
        self.accounts = accounts
        self.access = access
        self.manifest_file = access.manifest_file
        self._catalog = catalog
        self._listings = Listings(access.db)
        # By label and digest, so people share an entry only if they were listed the same.
        self._cache = OrderedDict[tuple[str, str], dict[str, Action]]()
        self._ways_in: dict[str, dict[str, Action]] = {}
        self.manifest_file.on_change.append(lambda *_: self._follow_manifest())
        self._follow_manifest()

    @cached_property
    def sessions(self) -> "Sessions":
        from grokdesk.features.accounts.sessions import Sessions

        return Sessions(self.accounts, self._listings)

    async def of(self, user: str) -> ChainMap[str, Action]:
        """A person's stored tools, and a `Connect` for each other server. It asks no server."""
        groups = []
        servers, connected = self.accounts.servers, await self.accounts.connected(user)
        listings = await self._listings.of(user) if connected else {}
        for label, server in servers.items():
            listing = listings.get(connected[label].id) if label in connected else None
            if tools := listing and await self._tools(label, listing.digest):
                groups.append(tools)
            if not (listing and tools) or time.time() - listing.listed_at > STALE_SECONDS:
                groups.append(self._way_in(label, server))
        return ChainMap(*groups)

    async def list_at_sign_in(self, server: str, user: str) -> None:
        with suppress(NotConnected, Refused):  # its way in stays on offer, and tries again
            async with self.sessions.open(server, user):
                pass

    async def call_of(self, ctx: Context) -> Call:
        """The running call. Raises Refused outside a turn, such as for a table's rows."""
        if (call := await Calls(self.access.db).get(ctx.idempotency_key)) is None:
            raise Refused(NOBODY_ASKED)
        return call

    async def ask_to_connect(self, call: Call, server: str) -> NoReturn:
        if server in await self.accounts.connected(call.user):
            raise Refused(MORE_RIGHTS.format(server))
        await self.wait(call, server, privately=False)

    async def wait(self, call: Call, server: str, *, privately: bool) -> NoReturn:
        """Refuse a call. Its question resumes after a sign-in, or moves to direct messages."""
        if self.access.origins[call.origin].is_unattended:  # there is no question to go on with
            raise Refused(ONLY_DIRECT if privately else CONNECT.format(server))
        await WaitingQuestions(self.access.db).require(call.id, server, privately=privately)

    def _follow_manifest(self) -> None:
        self._catalog.personal = self.of if self.accounts.servers else None
        self._cache.clear()
        self._ways_in.clear()

    def _way_in(self, label: str, server: McpServer) -> dict[str, Action]:
        if label not in self._ways_in:
            action = Connect(self, label, server)
            self._ways_in[label] = {action.name: action}
        return self._ways_in[label]

    async def _tools(self, label: str, digest: str) -> dict[str, Action]:
        if (key := (label, digest)) not in self._cache:
            self._cache[key] = self._build(label, await self._listings.tools(digest))
        self._cache.move_to_end(key)
        if len(self._cache) > MAX_CACHED_LISTINGS:
            self._cache.popitem(last=False)
        return self._cache[key]

    def _build(self, label: str, listing: str) -> dict[str, Action]:
        from grokdesk.features.accounts.own_tool import OwnTool
        from grokdesk.features.accounts.sessions import parse_tools
        from grokdesk.mcp_client.action import actions_of

        if (server := self.accounts.servers.get(label)) is None:
            return {}
        written = self.manifest_file.raw["mcp_servers"][label]
        problems: set[tuple[str, str]] = set()
        actions = actions_of(
            [(label, tool) for tool in parse_tools(listing)],
            lambda _, tool: OwnTool(self, label, server, written, tool),
            problems,
        )
        by_name: dict[str, Action] = {action.name: action for action in actions}
        for name, problem in sorted(problems):
            log.error("action not loaded", action=name, problem=problem)
        return by_name


class Connect(Action):
    """Offered until a server's tools are known. It has the person sign in, or lists the tools."""

    personal = needs_no_rule = read_only = True

    def __init__(self, owner: OwnTools, label: str, server: McpServer) -> None:
        self._owner = owner
        self.server, self.server_purpose = label, server.description
        description = (
            f"Get the current tools of {label}, which use the person's own account there. Call it "
            "when a request needs one that you lack. If they must sign in, they are sent a link. "
            f"{server.description}"
        )
        nothing = {"type": "object", "properties": {}}
        self.function = Function(f"connect_{label}", description.strip(), nothing)

    def validate(self, arguments: str) -> Json:
        return {}

    async def run(self, ctx: Context, arguments: Json, destinations: Mapping[str, Channel]) -> str:
        owner, call = self._owner, await self._owner.call_of(ctx)
        if self.server not in await owner.accounts.connected(call.user):
            await owner.wait(call, self.server, privately=False)
        try:
            async with owner.sessions.open(self.server, call.user) as session:
                has_tools = bool(session.tools)
        except NotConnected:
            await owner.ask_to_connect(call, self.server)
        if not has_tools:
            return f"{self.server} is connected, but offers this person no tools."
        return f"{self.server} is connected. Nothing else was done: now use its tools."
