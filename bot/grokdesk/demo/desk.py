"""Runs the demo's ticket desk, and gives the bot what it needs for people to sign in there."""

import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from grokdesk.demo.stories import tickets
from grokdesk.records import Json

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

    async with TicketDesk() as server:
        for owner, titles in tickets.OPEN.items():
            for title in titles:
                server.add_ticket(owner, title)
        port = port or _free_port()
        variables = {
            "PORT": str(port),
            "GROKDESK_PUBLIC_URL": f"http://127.0.0.1:{port}",
            "GROKDESK_SECRET_KEY": secrets.token_urlsafe(32),
        }
        entry = server.entry(description="The IT help desk: list and file tickets.", outbound=False)
        yield Desk(server, variables, {"mcp_servers": {tickets.SERVER: entry}})


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
