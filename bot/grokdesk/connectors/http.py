"""An action that is one HTTP request, sent once."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import aiohttp

from grokdesk.config.http_actions import Http
from grokdesk.connectors.described import MARK, DescribedAction
from grokdesk.connectors.templates import filled, url_for, url_shown
from grokdesk.declare import Context
from grokdesk.errors import ActionError, OutcomeUnknown
from grokdesk.records import Channel, Json

RESPONSE_BYTES = 1_000_000
ERROR_CHARACTERS = 1_000


class HttpAction(DescribedAction):
    def __init__(self, name: str, http: Http, written: Json, redact: Callable[[str], str]) -> None:
        # Of the variables' values, the version takes only the host: it must tell of no secret.
        host = http.url.split("/")[2:3]
        super().__init__(name, http.description, http.parameters, [written, host])
        self._http = http
        self._written = written
        self._redact = redact
        self._defaults = http.defaults
        self.read_only = http.read_only
        self.private = http.read_only if http.private is None else http.private
        self.outbound = http.outbound

    def check(self, arguments: str) -> Json:
        checked = super().check(arguments)
        url_for(self._http, checked)
        return checked

    def preview(self, arguments: Json) -> Json:
        lines = {f"{MARK} request": f"{self._http.method} {url_shown(self._written, arguments)}"}
        if (body := filled(self._http.body, arguments)) is not None:
            lines[f"{MARK} body"] = json.dumps(body, ensure_ascii=False)
        return {key: self._redact(text) for key, text in lines.items()} | super().preview(arguments)

    async def run(self, ctx: Context, arguments: Json, destinations: Mapping[str, Channel]) -> str:
        http = self._http
        once = {} if self.read_only else {"Idempotency-Key": ctx.idempotency_key}
        async with (
            # The rule's `timeout_seconds` is the only limit.
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(), middlewares=[_once]) as session,
            session.request(
                http.method,
                url_for(http, arguments),
                json=filled(http.body, arguments),
                headers=http.headers | once,
                allow_redirects=False,
            ) as response,
        ):
            status, (text, is_whole) = response.status, await _read(response)
        ctx.receipt.append(f"{http.method}, HTTP {status}")
        if 200 <= status < 300:
            return self._result(status, text, is_whole)
        if 300 <= status < 400:
            # A form that has been accepted often answers with a redirect.
            raise OutcomeUnknown(f"HTTP {status}: a redirect, which is not followed.")
        said = f"HTTP {status}: {self._redact(text)[:ERROR_CHARACTERS]}"
        raise ActionError(said) if status < 500 else OutcomeUnknown(said)

    def _result(self, status: int, text: str, is_whole: bool) -> str:
        if not is_whole:
            return self._unreadable(status, f"broke off or is over {RESPONSE_BYTES:,} bytes")
        if not text.strip():
            return f"HTTP {status}, with no content."
        if self._http.keep is None:
            return text
        try:
            kept = _kept(json.loads(text), [field.split(".") for field in self._http.keep])
        except (ValueError, RecursionError):
            return self._unreadable(status, "is not JSON")
        return json.dumps(kept, ensure_ascii=False)

    def _unreadable(self, status: int, fault: str) -> str:
        if self.read_only:
            raise ActionError(f"The response {fault}.")
        return f"Done (HTTP {status}), but the response {fault}."


async def _once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Left to see its own errors, aiohttp may send a PUT or DELETE again."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError as error:
        raise ActionError(
            f"Could not connect ({type(error).__name__}). Nothing was sent."
        ) from None
    except aiohttp.ClientError as error:
        raise OutcomeUnknown(f"No answer came ({type(error).__name__}).") from None


async def _read(response: aiohttp.ClientResponse) -> tuple[str, bool]:
    """The body up to the limit, and whether that is all of it."""
    body = bytearray()
    try:
        while len(body) <= RESPONSE_BYTES and (chunk := await response.content.read(2**16)):
            body += chunk
    except aiohttp.ClientError:
        return "", False
    return body.decode(errors="replace"), len(body) <= RESPONSE_BYTES


def _kept(value: Any, paths: list[list[str]]) -> Any:
    """Only what lies on these paths. A path goes through a list to each of its members."""
    if [] in paths:
        return value
    if isinstance(value, list):
        return [_kept(member, paths) for member in value]
    if not isinstance(value, dict):
        return None
    onward = {key: [path[1:] for path in paths if path[0] == key] for key in value}
    return {key: _kept(value[key], rest) for key, rest in onward.items() if rest}
