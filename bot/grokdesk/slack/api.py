"""Slack's Web API, with every failure sorted by what is safe to do next."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

import aiohttp
import stamina
import structlog
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import Json

ATTEMPTS = 3
LONGEST_WAIT_SECONDS = 20

NOT_NOW = {"ratelimited", "rate_limited", "service_unavailable"}
MAYBE_DONE = {"internal_error", "fatal_error", "request_timeout"}
_BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}

log = structlog.get_logger()


class Uncertain(ChatUnavailable):
    """The call may have worked, so a post must be looked for before it is sent again."""


class NotNow(ChatUnavailable):
    """The call did nothing, and may work later."""


class BadToken(ChatUnavailable):
    """Nothing works until the operator fixes the token. Requests wait in the journal."""


class SlackApi:
    def __init__(self, token: str, base_url: str, session: aiohttp.ClientSession) -> None:
        self.session = session
        # The SDK's own retry would repeat a post whose reply was lost.
        self.client = AsyncWebClient(token, base_url, session=session, retry_handlers=[])
        self._not_before: dict[str, float] = {}

    async def call(self, method: str, **arguments: Any) -> Json:
        """Call a method that is harmless to repeat."""
        return await self._retrying((NotNow, Uncertain), method, arguments)

    async def send(self, method: str, **arguments: Any) -> Json:
        """Call a method that must not take effect twice."""
        return await self._retrying((NotNow,), method, arguments)

    async def once(self, method: str, **arguments: Any) -> Json:
        """Make one attempt now, for a caller with something better to do than wait."""
        quota = _quota(method, arguments)
        if self._wait_for(quota):
            raise NotNow(f"{method}: rate limited")
        try:
            with _network_faults(method):
                response = await getattr(self.client, method.replace(".", "_"))(**arguments)
        except SlackApiError as error:
            raise self._sort(method, quota, error.response) from None
        data: Json = response.data
        return data

    async def pages(self, method: str, field: str, **arguments: Any) -> AsyncIterator[Any]:
        cursor = None
        while True:
            page = await self.call(method, cursor=cursor, **{"limit": 999} | arguments)
            for entry in page[field]:
                yield entry
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return

    async def post_to_url(self, url: str, **body: Any) -> None:
        """POST, with no token, to a URL that Slack has just given us."""
        with _network_faults("a Slack URL"):
            async with self.session.post(url, allow_redirects=False, **body) as response:
                if response.status != 200:
                    raise NotNow(f"a Slack URL answered {response.status}")

    async def _retrying(
        self, errors: tuple[type[Exception], ...], method: str, arguments: Json
    ) -> Json:
        async for attempt in stamina.retry_context(errors, ATTEMPTS, timeout=None):
            with attempt:
                wait = self._wait_for(_quota(method, arguments))
                if 0 < wait <= LONGEST_WAIT_SECONDS:
                    await asyncio.sleep(wait + 0.01)
                data = await self.once(method, **arguments)
        return data

    def _wait_for(self, quota: str) -> float:
        return max(0, self._not_before.get(quota, 0) - time.monotonic())

    def _sort(self, method: str, quota: str, response: Any) -> Exception:
        # For a body that is not JSON, the SDK hands over aiohttp's response instead of its own.
        data = getattr(response, "data", None)
        code = data.get("error", "") if isinstance(data, dict) else ""
        status = getattr(response, "status_code", None) or response.status
        if seconds := response.headers.get("Retry-After"):
            self._not_before[quota] = time.monotonic() + (int(seconds) if seconds.isdigit() else 1)
        if status == 429 or code in NOT_NOW:
            return NotNow(f"{method}: {code or status}")
        if not code or code in MAYBE_DONE:
            return Uncertain(f"{method}: {code or status}")
        if code in _BAD_TOKEN:
            log.error("Slack refuses the token; check SLACK_BOT_TOKEN", code=code)
            return BadToken(code)
        if code == "missing_scope":
            log.error(
                "the Slack app lacks a scope; update it from `grokdesk slack-manifest`, reinstall",
                method=method,
                needed=data and data.get("needed"),
            )
        return ChatRefused(code)


def _quota(method: str, arguments: Json) -> str:
    return f"{method} {arguments['channel']}" if method == "chat.postMessage" else method


@contextmanager
def _network_faults(target: str) -> Iterator[None]:
    try:
        yield
    except aiohttp.ClientConnectorError as error:
        raise NotNow(f"{target}: cannot connect") from error
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Uncertain(f"{target}: {type(error).__name__}") from error
