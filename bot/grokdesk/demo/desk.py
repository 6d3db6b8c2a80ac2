"""Runs the demo's ticket desk, and gives the bot what it needs for people to sign in there."""

import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from grokdesk.demo.stories import tickets
from grokdesk.records import Json
from grokdesk.testing.ports import reserved_port

if TYPE_CHECKING:
    from grokdesk.testing.tickets import TicketDesk


@dataclass(frozen=True)
class Desk:
    """All empty without the `mcp` extra."""

    server: "TicketDesk | None" = None
    variables: dict[str, str] = field(default_factory=dict)
    manifest: Json = field(default_factory=dict)


@asynccontextmanager
async def open_desk(port: int | None = None) -> AsyncIterator[Desk]:
    """`port` is for the bot's sign-in pages. By default it is a free one."""
    if tickets.MINE.lacks:
        yield Desk()
        return
    from grokdesk.testing.tickets import TicketDesk

    async with TicketDesk() as server, AsyncExitStack() as stack:
        for owner, titles in tickets.OPEN.items():
            for title in titles:
                server.add_ticket(owner, title)
        port = port or stack.enter_context(reserved_port())
        variables = {
            "PORT": str(port),
            "GROKDESK_PUBLIC_URL": f"http://127.0.0.1:{port}",
            "GROKDESK_SECRET_KEY": secrets.token_urlsafe(32),
        }
        entry = server.entry(description="The IT help desk: list and file tickets.", outbound=False)
        yield Desk(server, variables, {"mcp_servers": {tickets.SERVER: entry}})
