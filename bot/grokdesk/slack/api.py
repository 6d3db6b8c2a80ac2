"""A client for Slack's Web API. Each kind of error says whether a retry is safe."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.request import proxy_bypass

import aiohttp
import stamina
import structlog
from slack_sdk.errors import SlackApiError
from slack_sdk.proxy_env_variable_loader import load_http_proxy_from_env
from slack_sdk.web.async_client import AsyncWebClient

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import Json
from grokdesk.runtime.events import Events, SlackCallAnswered, SlackCallFailed
from grokdesk.runtime.tasks import before_effect
from grokdesk.slack.pacing import APPEND, START, STATUS, STOP, LocalWindows, Pacer
from grokdesk.slack.refusals import meaning

ATTEMPTS = 3
TIMEOUT_SECONDS = 30

RETRY_LATER_CODES = {"ratelimited", "rate_limited", "service_unavailable"}
UNKNOWN_OUTCOME_CODES = {"internal_error", "fatal_error", "request_timeout"}
_BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}
_FALLBACKS = {
    **dict.fromkeys((START, APPEND, STOP), "the answer goes in a new message"),
    STATUS: "the thread shows no status and no stop button",
    "agents.sessions.rename": "the thread has no title",
    "reactions.add": "a waiting question gets no reaction",
}

log = structlog.get_logger()


class ResponseLost(ChatUnavailable):
    """The call may have worked, so look for a post before sending it again."""


class RetryLater(ChatUnavailable):
    """The call had no effect, and may work later."""


class BadToken(ChatUnavailable):
    """Nothing works until the operator fixes the token. Requests wait in the journal."""


def open_session(
    traces: Sequence[aiohttp.TraceConfig] = (),
    *,
    seconds: float = TIMEOUT_SECONDS,
    middlewares: Sequence[aiohttp.ClientMiddlewareType] = (),
) -> aiohttp.ClientSession:
    """Open an HTTP session for Slack, through the proxy that the SDK would use."""
    # Not `trust_env`, which also reads ~/.netrc, on a thread, for every request.
    proxy = load_http_proxy_from_env()
    return aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(seconds),
        trace_configs=list(traces),
        proxy=proxy,
        middlewares=[*middlewares, _obey_no_proxy] if proxy else middlewares,
    )


def trace_calls(events: Events, api_url: str) -> aiohttp.TraceConfig:
    """Return a trace for `open_session` that emits an event for each request."""

    async def answered(_: object, __: object, call: aiohttp.TraceRequestEndParams) -> None:
        # Any other URL, such as a file's, is unique and may be a secret.
        method = call.url.name if str(call.url).startswith(api_url) else "other"
        events.emit(SlackCallAnswered(method, call.response.status))

    async def failed(_: object, __: object, call: aiohttp.TraceRequestExceptionParams) -> None:
        if isinstance(call.exception, Exception):
            events.emit(SlackCallFailed(call.exception))

    trace = aiohttp.TraceConfig()
    trace.on_request_end.append(answered)
    trace.on_request_exception.append(failed)
    return trace


async def _obey_no_proxy(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    if proxy_bypass(request.url.host_port_subcomponent or ""):
        request.update_proxy(None, None, None)
    return await send(request)


class SlackApi:
    """Makes calls within Slack's rate limits. A call with a `holder` may use its reservations."""

    def __init__(
        self, token: str, base_url: str, session: aiohttp.ClientSession, pacer: Pacer | None = None
    ) -> None:
        self.session = session
        # The SDK's own retry would repeat a post whose reply was lost.
        self.client = AsyncWebClient(token, base_url, session=session, retry_handlers=[])
        self.pacer = pacer or Pacer(LocalWindows())
        self._logged_refusals: set[tuple[str, str]] = set()

    async def call(self, method: str, *, holder: str = "", **arguments: Any) -> Json:
        """Call an idempotent method, with retries."""
        return await self._retrying((RetryLater, ResponseLost), method, holder, arguments)

    async def send(self, method: str, *, holder: str = "", **arguments: Any) -> Json:
        """Call a method that must not take effect twice. Retry only if it surely had no effect."""
        return await self._retrying((RetryLater,), method, holder, arguments, is_effect=True)

    async def once(
        self, method: str, *, holder: str = "", optional: bool = False, **arguments: Any
    ) -> Json:
        """Make one attempt, without waiting for quota or retrying."""
        channel = arguments.get("channel", "")
        if not await self.pacer.take(method, channel, holder, optional=optional):
            raise RetryLater(f"{method}: rate limited")
        return await self._request(method, arguments)

    async def counted(self, method: str, **arguments: Any) -> Json:
        """Make one attempt at a call that the pacer has already counted."""
        return await self._request(method, arguments)

    async def pages(self, method: str, field: str, **arguments: Any) -> AsyncIterator[Any]:
        """Yield the entries of `field` from every page of a paginated method."""
        arguments.setdefault("limit", 999)
        cursor = None
        while True:
            page = await self.call(method, cursor=cursor, **arguments)
            for entry in page[field]:
                yield entry
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return

    async def post_to_url(self, url: str, **body: Any) -> None:
        """POST, with no token, to a URL that Slack has just given us."""
        await self.pacer.fence()
        with _classify_network_errors("a Slack URL"):
            async with self.session.post(url, allow_redirects=False, **body) as response:
                if response.status != 200:
                    raise RetryLater(f"a Slack URL answered {response.status}")

    async def _retrying(
        self,
        errors: tuple[type[Exception], ...],
        method: str,
        holder: str,
        arguments: Json,
        *,
        is_effect: bool = False,
    ) -> Json:
        async for attempt in stamina.retry_context(errors, ATTEMPTS, timeout=None):
            with attempt:
                await self.pacer.wait(method, arguments.get("channel", ""), holder)
                if is_effect:
                    before_effect()  # permission may have been withdrawn during the wait
                data = await self._request(method, arguments)
        return data

    async def _request(self, method: str, arguments: Json) -> Json:
        # Slack rejects empty values. The SDK omits an argument that is None.
        given = {name: None if value in ("", []) else value for name, value in arguments.items()}
        if method == "chat.update":  # here an empty list removes the old blocks
            given["blocks"] = arguments.get("blocks")
        try:
            with _classify_network_errors(method):
                response = await getattr(self.client, method.replace(".", "_"))(**given)
        except SlackApiError as error:
            if header := error.response.headers.get("Retry-After"):
                seconds = int(header) if header.isdigit() else 1
                await self.pacer.back_off(method, arguments.get("channel", ""), seconds)
            raise self._classify(method, error.response) from None
        data: Json = response.data
        return data

    def _classify(self, method: str, response: Any) -> Exception:
        # For a body that is not JSON, the SDK hands over aiohttp's response instead of its own.
        data = getattr(response, "data", None)
        code = data.get("error", "") if isinstance(data, dict) else ""
        status = getattr(response, "status_code", None) or response.status
        if status == 429 or code in RETRY_LATER_CODES:
            return RetryLater(f"{method}: {code or status}")
        if not code or code in UNKNOWN_OUTCOME_CODES:
            return ResponseLost(f"{method}: {code or status}")
        if code in _BAD_TOKEN:
            log.error("Slack refuses the token; check SLACK_BOT_TOKEN", code=code)
            return BadToken(code)
        if method in _FALLBACKS and code != "stopped_by_user":
            self._log_once(method, code)
        elif code == "missing_scope":
            log.error(
                "the Slack app lacks a scope; update it from `grokdesk slack-manifest`, reinstall",
                method=method,
                needed=data and data.get("needed"),
            )
        else:
            log.info("Slack refused a call", method=method, code=code)
        return ChatRefused(code)

    def _log_once(self, method: str, code: str) -> None:
        if (method, code) not in self._logged_refusals:
            self._logged_refusals.add((method, code))
            details = {"meaning": meaning(code), "fallback": _FALLBACKS[method]}
            log.warning("Slack refuses a stream or a status", method=method, code=code, **details)


@contextmanager
def _classify_network_errors(target: str) -> Iterator[None]:
    try:
        yield
    except aiohttp.ClientConnectorError as error:
        raise RetryLater(f"{target}: cannot connect") from error
    except (aiohttp.ClientError, TimeoutError) as error:
        raise ResponseLost(f"{target}: {type(error).__name__}") from error
