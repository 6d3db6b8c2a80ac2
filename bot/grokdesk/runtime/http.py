"""An HTTP listener."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from grokdesk.errors import SetupError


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
