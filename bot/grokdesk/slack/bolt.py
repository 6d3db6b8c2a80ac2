"""The Bolt app, which hands each delivery to `Intake` and then acknowledges it."""

import logging
import re
from collections.abc import Awaitable, Callable

import structlog
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.authorization.async_authorize import AsyncAuthorize
from slack_bolt.context.ack.async_ack import AsyncAck
from slack_bolt.error import BoltUnhandledRequestError
from slack_bolt.response import BoltResponse

from grokdesk.config import Environment
from grokdesk.db.database import high_priority
from grokdesk.records import Json
from grokdesk.slack import ask_modal
from grokdesk.slack.api import SlackApi
from grokdesk.slack.forms import FORM_CALLBACK
from grokdesk.slack.identity import Identity
from grokdesk.slack.intake import Intake

_ANYTHING = re.compile("")

log = structlog.get_logger()
# Below this level Bolt logs whole payloads.
_bolt_log = logging.getLogger("slack_bolt")
_bolt_log.setLevel(logging.ERROR)


class _KnownIdentity(AsyncAuthorize):
    """Tells Bolt who we are. Otherwise it asks on the first event, and drops it if that fails."""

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

    def listener(take: Callable[[Json], Awaitable[Json | None]]) -> Callable[..., Awaitable[None]]:
        async def listen(body: Json, ack: AsyncAck) -> None:
            with high_priority():
                response = await take(body)
            await ack(**response or {})

        return listen

    app.event(_ANYTHING)(listener(intake.event))
    app.command(_ANYTHING)(listener(intake.command))
    app.block_action(_ANYTHING)(listener(intake.click))
    app.message_shortcut(ask_modal.CALLBACK)(listener(intake.shortcut))
    app.view_submission(ask_modal.CALLBACK)(listener(intake.submission))
    app.view_submission(FORM_CALLBACK)(listener(intake.forms.submit))

    @app.error
    async def on_error(error: Exception) -> BoltResponse:
        if isinstance(error, BoltUnhandledRequestError):
            return BoltResponse(status=200)  # or Slack shows the person an error
        log.error("delivery not acknowledged, so that Slack retries", exc_info=error)
        return BoltResponse(status=500)

    return app
