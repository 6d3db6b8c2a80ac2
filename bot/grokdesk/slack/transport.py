"""Bolt, over Socket Mode or HTTP. It acknowledges a delivery once intake has returned."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import partial

import aiohttp
import structlog
from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.authorization.async_authorize import AsyncAuthorize
from slack_bolt.context.ack.async_ack import AsyncAck
from slack_bolt.error import BoltUnhandledRequestError
from slack_bolt.response import BoltResponse

from grokdesk.config import Environment
from grokdesk.db.database import high_priority
from grokdesk.errors import ChatRefused, ChatUnavailable, SetupError
from grokdesk.records import Json
from grokdesk.runtime.http import Status, serving
from grokdesk.slack import ask_modal
from grokdesk.slack.api import BadToken, SlackApi, open_session
from grokdesk.slack.identity import Identity
from grokdesk.slack.intake import Intake

PING_SECONDS = 5.0

_ANYTHING = re.compile("")
_TIMESTAMP = re.compile("[0-9]{1,12}")  # a far longer one overflows in the SDK's check

log = structlog.get_logger()
# Below this level Bolt logs whole payloads.
_bolt_log = logging.getLogger("slack_bolt")
_bolt_log.setLevel(logging.ERROR)


class _KnownIdentity(AsyncAuthorize):
    """Left to itself, Bolt asks Slack on the first event, and drops that event if it fails."""

    def __init__(self, me: Identity) -> None:
        self._result = AuthorizeResult(
            enterprise_id=me.enterprise or None, team_id=me.team, bot_id=me.bot, bot_user_id=me.user
        )

    async def __call__(self, **_: object) -> AuthorizeResult:
        return self._result


def bolt_app(api: SlackApi, me: Identity, intake: Intake, environment: Environment) -> AsyncApp:
    secret = environment.slack_signing_secret
    app = AsyncApp(
        logger=_bolt_log,
        name=_bolt_log.name,  # Bolt gives its own level to the logger of this name
        client=api.client,
        authorize=_KnownIdentity(me),
        signing_secret=secret.get_secret_value() if secret else None,
        request_verification_enabled=secret is not None,
        ignoring_self_events_enabled=False,  # a /grok thread's root is ours, and can be deleted
        attaching_conversation_kwargs_enabled=False,
        attaching_function_token_enabled=False,
        process_before_response=True,
        raise_error_for_unhandled_request=True,
    )

    def listener(take: Callable[[Json], Awaitable[None]]) -> Callable[..., Awaitable[None]]:
        async def listen(body: Json, ack: AsyncAck) -> None:
            with high_priority():
                await take(body)
            await ack()

        return listen

    app.event(_ANYTHING)(listener(intake.event))
    app.command(_ANYTHING)(listener(intake.command))
    app.block_action(_ANYTHING)(listener(intake.click))
    app.message_shortcut(ask_modal.CALLBACK)(listener(partial(intake.shortcut, api)))
    app.view_submission(ask_modal.CALLBACK)(listener(intake.submission))

    @app.error
    async def on_error(error: Exception) -> BoltResponse:
        if isinstance(error, BoltUnhandledRequestError):
            return BoltResponse(status=200)  # or Slack shows the person an error
        log.error("delivery not acknowledged, so that Slack retries", exc_info=error)
        return BoltResponse(status=500)

    return app


def listening(
    app: AsyncApp, status: Status, environment: Environment, routes: list[web.RouteDef]
) -> AbstractAsyncContextManager[int | None]:
    """Serve the public port, if there is one. It outlasts `taking_deliveries` at both ends."""
    events = [_events_route(app, status)] if environment.over_http else []
    return serving([*routes, *events], "0.0.0.0", environment.port, "PORT")


@asynccontextmanager
async def taking_deliveries(
    app: AsyncApp, api: SlackApi, status: Status, environment: Environment
) -> AsyncIterator[None]:
    token = environment.slack_app_token
    socket = (
        socket_mode(app, api, token.get_secret_value(), PING_SECONDS) if token else nullcontext()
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
        return await to_aiohttp_response(await app.async_dispatch(delivery))

    return web.post("/slack/events", receive)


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
