"""How Slack reaches the Bolt app: over a Socket Mode connection, or by HTTP."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

import aiohttp
from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp

from grokdesk.config import Environment
from grokdesk.errors import ChatRefused, ChatUnavailable, SetupError
from grokdesk.runtime.http import Status, serving
from grokdesk.slack.api import BadToken, SlackApi, open_session

PING_SECONDS = 5.0
MAX_DISCONNECTED_SECONDS = 300.0

IsConnected = Callable[[], Awaitable[bool]]

_TIMESTAMP = re.compile("[0-9]{1,12}")  # a far longer one overflows in the SDK's check


def listening(
    app: AsyncApp, status: Status, environment: Environment, routes: list[web.RouteDef], host: str
) -> AbstractAsyncContextManager[int | None]:
    """Serve the public port, if any. It opens before `taking_deliveries`, and closes after."""
    events = [_events_route(app, status)] if environment.over_http else []
    return serving([*routes, *events], host, environment.port, "PORT")


@asynccontextmanager
async def taking_deliveries(
    app: AsyncApp, api: SlackApi, status: Status, environment: Environment
) -> AsyncIterator[None]:
    token = environment.slack_app_token
    socket = (
        socket_mode(app, api, token.get_secret_value(), PING_SECONDS, status.note_connected)
        if token
        else nullcontext()
    )
    async with socket as is_connected:
        with status.in_service(is_connected):
            yield


def _events_route(app: AsyncApp, status: Status) -> web.RouteDef:
    async def receive(request: web.Request) -> web.Response:
        if status.phase != "ok":
            return web.Response(status=503, text=f"{status.phase}\n")  # Slack sends it again
        if not _TIMESTAMP.fullmatch(request.headers.get("X-Slack-Request-Timestamp", "0")):
            return web.Response(status=401, text="not signed by Slack\n")
        try:
            delivery = await to_bolt_request(request)
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            # Bolt picks the body apart before it checks the signature.
            return web.Response(status=400, text="not a request from Slack\n")
        response = await app.async_dispatch(delivery)
        if response.status == 200 and "X-Slack-Retry-Num" in request.headers:
            status.note_failed_delivery()  # the only sign of an outage on the way to this port
        return await to_aiohttp_response(response)

    return web.post("/slack/events", receive)


@asynccontextmanager
async def socket_mode(
    app: AsyncApp,
    api: SlackApi,
    app_token: str,
    ping_seconds: float,
    on_connect: Callable[[], None] = lambda: None,
) -> AsyncIterator[IsConnected]:
    """Keep a Socket Mode connection open, and yield a function that says whether it is up."""
    url = await _first_url(api, app_token)
    client = AsyncSocketModeHandler(app, app_token, ping_interval=ping_seconds).client

    async def use_url_once(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        # A URL works once. The SDK would try it for ever, but asks for another if it has none.
        client.wss_uri = None
        response = await send(request)
        on_connect()
        return response

    try:
        await client.aiohttp_client_session.close()
        client.aiohttp_client_session = open_session(middlewares=[use_url_once])
        client.wss_uri = url
        async with _fail_if_disconnected(client.is_connected, ping_seconds):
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
async def _fail_if_disconnected(is_connected: IsConnected, every: float) -> AsyncIterator[None]:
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
