"""`POST /hooks/<name>`. A delivery is checked with no database, and journaled before its 202."""

import asyncio
import hashlib
import hmac
from uuid import uuid4

from aiohttp import web
from aiohttp.http import HttpProcessingError

from grokdesk.config import ManifestFile
from grokdesk.errors import StoreUnavailable
from grokdesk.features.triggers.records import TriggerEvent
from grokdesk.features.triggers.settings import TriggerSettings
from grokdesk.features.triggers.starter import RunStarter
from grokdesk.features.triggers.store import Triggers
from grokdesk.features.triggers.webhook_body import readable
from grokdesk.records import ThreadRef
from grokdesk.runtime.http import Status

MAX_BODY_BYTES = 1024**2
READ_SECONDS = 30
JOURNAL_SECONDS = 8  # GitHub waits for 10

NOT_FOUND = "No enabled trigger has a webhook of this name.\n"
WRONG_SECRET = "Send the secret as `Authorization: Bearer`, or sign with X-Hub-Signature-256.\n"
TOO_LARGE = f"The body may have at most {MAX_BODY_BYTES} bytes (1 MiB).\n"
PAUSED = "This trigger is paused, so nothing will run. Resume it with /grok triggers.\n"


class Webhooks:
    def __init__(
        self, manifest_file: ManifestFile, status: Status, triggers: Triggers, starter: RunStarter
    ) -> None:
        self._manifest_file = manifest_file
        self._status = status
        self._triggers = triggers
        self._starter = starter
        self.route = web.post("/hooks/{name}", self._receive)

    async def _receive(self, request: web.Request) -> web.Response:
        if self._status.phase != "ok":
            raise _unavailable(f"The bot is {self._status.phase}.")
        name = request.match_info["name"]
        body = await _verified_body(request, self._secret(name))
        if request.headers.get("X-GitHub-Event") == "ping":
            return web.Response(text="pong\n")
        # With no channel, since Slack may be slow or down. The run looks it up.
        event = TriggerEvent(key=_key(request), place=ThreadRef(""), text=self._text(request, body))
        try:
            async with asyncio.timeout(JOURNAL_SECONDS):
                if (trigger := await self._triggers.get(name)) is None:
                    raise web.HTTPNotFound(text=NOT_FOUND)
                if trigger.paused:
                    raise web.HTTPConflict(text=PAUSED)
                await self._starter.submit(trigger, event)
        except (StoreUnavailable, TimeoutError):
            raise _unavailable("The database is unavailable.") from None
        return web.Response(status=202, text="accepted\n")

    def _secret(self, name: str) -> bytes:
        entry = TriggerSettings.of(self._manifest_file.current).triggers.get(name)
        if not (entry and entry.enabled and entry.on.webhook):
            raise web.HTTPNotFound(text=NOT_FOUND)
        return _bytes(entry.on.webhook.secret)

    def _text(self, request: web.Request, body: bytes) -> str:
        try:
            text = body.decode(request.charset or "utf-8", "replace")
        except (LookupError, ValueError):
            raise web.HTTPUnsupportedMediaType(text="Unknown charset. Send UTF-8.\n") from None
        text = readable(text, request.content_type, self._manifest_file.secrets.redact)
        event = request.headers.get("X-GitHub-Event", "")  # its body does not say what happened
        return f"GitHub event: {event}\n{text}" if event.isidentifier() else text


async def _verified_body(request: web.Request, secret: bytes) -> bytes:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    # As digests, so that the time taken says nothing of the secret's length either.
    given, expected = (hashlib.sha256(each).digest() for each in (_bytes(token), secret))
    if scheme.lower() == "bearer" and hmac.compare_digest(given, expected):
        return await _read(request)
    if signature := request.headers.get("X-Hub-Signature-256"):
        body = await _read(request)
        signed = f"sha256={hmac.digest(secret, body, 'sha256').hex()}"
        if hmac.compare_digest(_bytes(signature).lower(), signed.encode()):
            return body
    raise web.HTTPUnauthorized(text=WRONG_SECRET, headers={"WWW-Authenticate": "Bearer"})


async def _read(request: web.Request) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(READ_SECONDS):
            while max(len(body), request.content_length or 0) <= MAX_BODY_BYTES:
                if not (chunk := await request.content.readany()):
                    return bytes(body)
                body += chunk
    except TimeoutError:
        raise web.HTTPRequestTimeout(text="The body did not arrive in time.\n") from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise web.HTTPBadRequest(text="The body is cut off or wrongly encoded.\n") from None
    raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, len(body), text=TOO_LARGE)


def _key(request: web.Request) -> str:
    """The same for a delivery's repeats. It is hashed, since the sender chooses its characters."""
    given = request.headers.get("Idempotency-Key") or request.headers.get("X-GitHub-Delivery")
    return hashlib.sha256(_bytes(given)).hexdigest()[:32] if given else uuid4().hex


def _bytes(text: str) -> bytes:
    return text.strip().encode(errors="surrogateescape")


def _unavailable(why: str) -> web.HTTPException:
    return web.HTTPServiceUnavailable(text=f"{why} Send it again.\n", headers={"Retry-After": "5"})
