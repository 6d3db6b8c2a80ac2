"""An HTTP listener, and the status that its routes report."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Literal

from aiohttp import web

from grokdesk.errors import SetupError
from grokdesk.runtime.tasks import Supervisor

IsConnected = Callable[[], Awaitable[bool]]


class Status:
    """Whether the bot is starting, taking work or shutting down."""

    def __init__(self, supervisor: Supervisor) -> None:
        self.supervisor = supervisor
        self.phase: Literal["starting", "ok", "draining"] = "starting"
        self.ports: dict[str, int | None] = {}  # that features listen on, by name
        self.connected_at = 0.0  # when Slack last began to reach this process
        self.delivery_failed_at = 0.0  # when an event last came and could not be taken in
        self.on_gap: list[Callable[[], None]] = []  # called when either of those changes
        self._is_connected: IsConnected | None = None

    @contextmanager
    def in_service(self, is_connected: IsConnected | None) -> Iterator[None]:
        """Mark the bot ready. Outside this block, a closed socket is not a fault."""
        self.phase, self._is_connected = "ok", is_connected
        self.note_connected()
        try:
            yield
        finally:
            self.phase, self._is_connected = "draining", None

    def note_connected(self) -> None:
        self.connected_at = time.time()
        self._announce_gap()

    def note_failed_delivery(self) -> None:
        self.delivery_failed_at = time.time()
        self._announce_gap()

    def _announce_gap(self) -> None:
        for listener in self.on_gap:
            listener()

    async def socket_is_up(self) -> bool:
        return self._is_connected is None or await self._is_connected()


@asynccontextmanager
async def serving(
    routes: list[web.RouteDef], host: str, port: int | None, variable: str
) -> AsyncIterator[int | None]:
    """Listen if `variable` has set a port, and give the port that was taken."""
    if port is None:
        yield None
        return
    site = web.Application()
    site.add_routes(routes)
    runner = web.AppRunner(site, access_log=None, shutdown_timeout=3)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise SetupError(
                f"Cannot listen on {variable} {port} at {host}: {error.strerror}."
            ) from error
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
