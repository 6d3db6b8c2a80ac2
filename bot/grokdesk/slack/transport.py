"""Bolt, over Socket Mode or HTTP. It acknowledges a delivery once intake has returned."""

import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import partial

import structlog
from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.authorization.async_authorize import AsyncAuthorize
from slack_bolt.context.ack.async_ack import AsyncAck
from slack_bolt.error import BoltUnhandledRequestError
from slack_bolt.response import BoltResponse

from grokdesk.config import Environment
from grokdesk.db.database import high_priority
from grokdesk.features.monitoring.health import Health
from grokdesk.records import Json
from grokdesk.runtime.http import serving
from grokdesk.slack import ask_modal
from grokdesk.slack.api import SlackApi
from grokdesk.slack.identity import Identity
from grokdesk.slack.intake import Intake
from grokdesk.slack.socket_mode import socket_mode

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
    app: AsyncApp, health: Health, environment: Environment
) -> AbstractAsyncContextManager[int | None]:
    """Serve the public port, if there is one. It outlasts `taking_deliveries` at both ends."""
    events = [_events_route(app, health)] if environment.over_http else []
    return serving([*health.routes, *events], "0.0.0.0", environment.port, "PORT")


@asynccontextmanager
async def taking_deliveries(
    app: AsyncApp, api: SlackApi, health: Health, environment: Environment
) -> AsyncIterator[None]:
    token = environment.slack_app_token
    socket = (
        socket_mode(app, api, token.get_secret_value(), PING_SECONDS) if token else nullcontext()
    )
    async with socket as is_connected:
        with health.in_service(is_connected):
            yield


def _events_route(app: AsyncApp, health: Health) -> web.RouteDef:
    async def receive(request: web.Request) -> web.Response:
        if health.phase != "ok":
            return web.Response(status=503, text=f"{health.phase}\n")  # Slack sends it again
        if not _TIMESTAMP.fullmatch(request.headers.get("X-Slack-Request-Timestamp", "0")):
            return web.Response(status=401, text="not signed by Slack\n")
        try:
            delivery = await to_bolt_request(request)
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            # Bolt picks the body apart before it checks the signature.
            return web.Response(status=400, text="not a request from Slack\n")
        return await to_aiohttp_response(await app.async_dispatch(delivery))

    return web.post("/slack/events", receive)
