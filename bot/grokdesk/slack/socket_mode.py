"""The Socket Mode connection, which is made anew when it drops, and given up if it cannot be."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import aiohttp
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp

from grokdesk.errors import ChatRefused, ChatUnavailable, SetupError
from grokdesk.slack.api import BadToken, SlackApi, open_session

MAX_DISCONNECTED_SECONDS = 300.0

IsConnected = Callable[[], Awaitable[bool]]


@asynccontextmanager
async def socket_mode(
    app: AsyncApp, api: SlackApi, app_token: str, ping_seconds: float
) -> AsyncIterator[IsConnected]:
    """Stay connected, and give a way to ask whether we are."""
    url = await _first_url(api, app_token)
    client = AsyncSocketModeHandler(app, app_token, ping_interval=ping_seconds).client

    async def spend_url(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        # A URL works once. The SDK would try it for ever, but asks for another if it has none.
        client.wss_uri = None
        return await send(request)

    try:
        await client.aiohttp_client_session.close()
        client.aiohttp_client_session = open_session(middlewares=[spend_url])
        client.wss_uri = url
        async with _ending_when_deaf(client.is_connected, ping_seconds):
            await client.connect()  # type: ignore[no-untyped-call]
            yield client.is_connected
    finally:
        await client.close()  # type: ignore[no-untyped-call]


async def _first_url(api: SlackApi, app_token: str) -> str:
    try:
        # The SDK would try a bad token for ever, in silence.
        return str((await api.call("apps.connections.open", app_token=app_token))["url"])
    except (BadToken, ChatRefused) as error:
        raise SetupError(
            f"Slack refuses SLACK_APP_TOKEN ({error}). Make an app-level token (xapp-…) with "
            "connections:write on your app's Basic Information page."
        ) from error
    except ChatUnavailable as error:
        raise SetupError(f"Cannot open a Socket Mode connection ({error}).") from error


@asynccontextmanager
async def _ending_when_deaf(is_connected: IsConnected, every: float) -> AsyncIterator[None]:
    """Interrupt the body with a `SetupError` once there has been no socket for too long."""
    now = asyncio.get_running_loop().time
    deadline = asyncio.timeout(None)

    async def watch() -> None:
        connected_at = now()
        while now() - connected_at < MAX_DISCONNECTED_SECONDS:
            await asyncio.sleep(every)
            if await is_connected():
                connected_at = now()
        deadline.reschedule(now())

    try:
        async with deadline:
            watching = asyncio.create_task(watch())
            try:
                yield
            finally:
                watching.cancel()
    except TimeoutError:
        if not deadline.expired():
            raise
        raise SetupError(
            f"No Socket Mode connection for {MAX_DISCONNECTED_SECONDS:g} seconds, so the bot "
            "hears nothing and has stopped. Start it again. If this repeats, check SLACK_APP_TOKEN "
            "and that the network or proxy lets WebSockets through to Slack."
        ) from None
