"""An action that is one HTTP request, sent once."""

import json
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import aiohttp

from grokdesk.declare import Context
from grokdesk.declare.wording import in_words
from grokdesk.errors import ActionError, OutcomeUnknown
from grokdesk.features.connectors.settings import Http
from grokdesk.features.connectors.templates import (
    HIDDEN,
    fill_path,
    fill_template,
    url_for,
    without_variables,
)
from grokdesk.mcp_client import content
from grokdesk.mcp_client.schema_action import CARD_PREFIX, SchemaAction
from grokdesk.proxies import proxy_for
from grokdesk.records import Channel, Json

MAX_RESPONSE_BYTES = 1_000_000
MAX_ERROR_CHARACTERS = 1_000
PLAIN_HEADERS = {"accept", "accept-language", "content-type", "user-agent"}
METHOD_WORDS = {
    "GET": "Sends a request to",
    "POST": "Sends this to",
    "PUT": "Adds or replaces something at",
    "PATCH": "Changes something at",
    "DELETE": "Deletes something at",
}
STATUS_WORDS = {
    401: "The service did not accept my sign-in, which an admin can check",
    403: "The service does not allow me to do this",
    404: "The service could not find this",
    429: "The service is too busy, so try again later",
}
UNNAMED_SERVICE = "a service that an admin has set up"
# A variable, or a field of the query or body with a name such as api_key.
CREDENTIAL = re.compile(
    r'\$\{|(key|token|secret|password|auth|authorization|sig|signature)(=|":)', re.IGNORECASE
)


class HttpAction(SchemaAction):
    def __init__(self, name: str, http: Http, written: Json, redact: Callable[[str], str]) -> None:
        # The version hash covers the host but no other expanded value, so it leaks no secret.
        host = http.url.split("/")[2:3]
        super().__init__(name, http.description, http.parameters, [written, host])
        self._http = http
        self._written = written
        self._redact = redact
        self._defaults = http.defaults
        self.read_only = http.read_only
        is_internal = http.read_only or _has_credential(written)
        self.private = is_internal if http.private is None else http.private
        self.outbound = http.outbound

    def validate(self, arguments: str) -> Json:
        checked = super().validate(arguments)
        url_for(self._http, checked)
        return checked

    def preview(self, arguments: Json) -> Json:
        url = without_variables(self._written["url"])
        host = "".join(url.split("/")[2:3])
        is_named = "://" in url and HIDDEN not in host
        method = self._http.method
        is_look_up = self.read_only and method in ("GET", "POST")
        does = "Looks something up at" if is_look_up else METHOD_WORDS[method]
        lines = {
            f"{CARD_PREFIX} What it does": f"{does} {host if is_named else UNNAMED_SERVICE}",
            f"{CARD_PREFIX} Web address": fill_path(url, arguments),
        }
        if query := fill_template(without_variables(self._written.get("query", {})), arguments):
            lines[f"{CARD_PREFIX} Sent with it"] = in_words(query)
        body = fill_template(self._http.body, arguments)
        if body not in (None, arguments):  # the card shows the arguments already
            lines[f"{CARD_PREFIX} Sent as"] = in_words(body)
        return {key: self._redact(text) for key, text in lines.items()}

    async def run(self, ctx: Context, arguments: Json, destinations: Mapping[str, Channel]) -> str:
        http, url = self._http, url_for(self._http, arguments)
        once = {} if self.read_only else {"Idempotency-Key": ctx.idempotency_key}
        async with (
            # The rule's `timeout_seconds` is the only limit.
            aiohttp.ClientSession(
                timeout=aiohttp.ClientTimeout(), middlewares=[_send_once]
            ) as session,
            session.request(
                http.method,
                url,
                json=fill_template(http.body, arguments),
                headers=http.headers | once,
                allow_redirects=False,
                proxy=proxy_for(str(url)),
            ) as response,
        ):
            status, body = response.status, await _read(response)
        if 200 <= status < 300:
            try:
                return _partial_note(response) + await self._result(ctx, response, body)
            except content.Unreadable as fault:
                if self.read_only:
                    raise ActionError(f"The response {fault}.") from None
                return f"Done (HTTP {status}), but the response {fault}."
        ctx.receipt.append(f"{_in_plain_words(status)} (code {status}).")
        if 300 <= status < 400:
            # A form that has been accepted often answers with a redirect.
            raise OutcomeUnknown(f"HTTP {status}: a redirect, which is not followed.")
        said = f"HTTP {status}: {self._error_text(body, response.charset)}"
        raise ActionError(said) if status < 500 else OutcomeUnknown(said)

    async def _result(
        self, ctx: Context, response: aiohttp.ClientResponse, body: bytes | None
    ) -> str:
        too_much = content.Unreadable(f"broke off or is over {MAX_RESPONSE_BYTES:,} bytes")
        if body is None:
            raise too_much
        if self._http.keep is None:
            text = await content.read(ctx, self.name, body, response.charset)
        else:
            text = content.as_text(body, response.charset)
        if len(text.encode(errors="replace")) > MAX_RESPONSE_BYTES:
            raise too_much
        if not text.strip():
            return f"HTTP {response.status}, with no content."
        return text if self._http.keep is None else _filter_json(text, self._http.keep)

    def _error_text(self, body: bytes | None, charset: str | None) -> str:
        if body is None:
            return "[The response broke off or is too large.]"
        try:
            text = self._redact(content.as_text(body, charset))
        except content.Unreadable:
            return "[The response is not readable text.]"
        cut = " [The rest was left out.]" if len(text) > MAX_ERROR_CHARACTERS else ""
        return text[:MAX_ERROR_CHARACTERS] + cut


def _in_plain_words(status: int) -> str:
    """What a status other than success means to the person who asked."""
    if status in STATUS_WORDS:
        return STATUS_WORDS[status]
    if status < 400:
        return "The service pointed to another address, which I did not follow"
    return "The service turned this down" if status < 500 else "The service had a fault"


def _has_credential(written: Json) -> bool:
    headers = {name.lower() for name in written.get("headers", ())}
    sent = json.dumps([written.get(part) for part in ("url", "query", "body", "headers")])
    return bool(headers - PLAIN_HEADERS or CREDENTIAL.search(sent))


def _partial_note(response: aiohttp.ClientResponse) -> str:
    has_next = re.search(r'rel="?next\b', ",".join(response.headers.getall("Link", ())))
    is_partial = has_next or response.status == 206
    return "[This is only one page or part: the server has more.]\n" if is_partial else ""


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Convert aiohttp's errors before it sees them, or it may resend a PUT or DELETE."""
    try:
        return await send(request)
    except (aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError) as error:
        raise ActionError(
            f"Could not connect ({type(error).__name__}). Nothing was sent."
        ) from None
    except aiohttp.ClientError as error:
        raise OutcomeUnknown(f"No answer came ({type(error).__name__}).") from None


async def _read(response: aiohttp.ClientResponse) -> bytes | None:
    """The body, or None if it broke off or is too large even for an attachment."""
    body = bytearray()
    try:
        while chunk := await response.content.read(2**16):
            body += chunk
            if len(body) > content.MAX_ATTACHED_BYTES:
                return None
    except aiohttp.ClientError:
        return None
    return bytes(body)


def _filter_json(text: str, fields: list[str]) -> str:
    try:
        whole = json.loads(text, parse_float=_exact_number)
        kept = _keep_paths(whole, [field.split(".") for field in fields])
    except (ValueError, ArithmeticError, RecursionError):
        raise content.Unreadable("is not JSON") from None
    if whole and not (any(kept) if isinstance(kept, list) else kept):
        raise content.Unreadable(f"has none of the expected fields ({', '.join(fields)})")
    return json.dumps(kept, ensure_ascii=False)


def _exact_number(number: str) -> float | str:
    """Parse a JSON number, keeping it as text if a float would round it."""
    return float(number) if Decimal(repr(float(number))) == Decimal(number) else number


def _keep_paths(value: Any, paths: list[list[str]]) -> Any:
    """Keep only the fields on these paths. In a list, a path applies to every member."""
    if [] in paths:
        return value
    if isinstance(value, list):
        return [_keep_paths(member, paths) for member in value]
    if not isinstance(value, dict):
        return None
    onward = {key: [path[1:] for path in paths if path[0] == key] for key in value}
    return {key: _keep_paths(value[key], rest) for key, rest in onward.items() if rest}
