"""Sending payloads to the bot, by Socket Mode or by signed HTTP, and hearing its ack."""

import asyncio
import hmac
import itertools
import json
import time
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Literal, NamedTuple
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

from . import events
from .render import Json
from .workspace import APP_ID, Conversation, Workspace

Kind = Literal["events_api", "slash_commands", "interactive"]

ACK_SECONDS = 3
REDELIVERY_PAUSE_SECONDS = 0.05


class Delivery(NamedTuple):
    """To send one again: `await slack.deliver(*delivery, retry=1)`."""

    kind: Kind
    payload: Json


@dataclass(eq=False)
class _Socket:
    connection: web.WebSocketResponse
    request: web.Request
    awaited_acks: dict[str, asyncio.Future[Json | None]] = field(default_factory=dict)

    def settle(self, envelope_id: str, ack: Json | None) -> None:
        if (awaited := self.awaited_acks.get(envelope_id)) and not awaited.done():
            awaited.set_result(ack)

    def cut(self) -> None:
        if self.request.transport:
            self.request.transport.abort()


class Courier(Workspace):
    """A workspace that can reach its app."""

    def __init__(self, **ids: str) -> None:
        super().__init__(**ids)
        self.signing_secret = token_hex(16)
        self.request_url: str | None = None
        self.redeliver = False
        self.answer_pings = True
        self.deliveries: list[Delivery] = []
        self._sockets: list[_Socket] = []
        self._online = asyncio.Event()
        self._echoes: set[asyncio.Task[Json | None]] = set()
        self._http: aiohttp.ClientSession | None = None

    @property
    def connected(self) -> bool:
        return bool(self._sockets)

    async def deliver(
        self,
        kind: Kind,
        payload: Json,
        *,
        retry: int = 0,
        timeout: float = ACK_SECONDS,  # noqa: ASYNC109
    ) -> Json | None:
        """Send once. Gives the ack's body, `{}` for a bare ack, or None without one."""
        delivery = Delivery(kind, payload)
        self.deliveries.append(delivery)
        try:
            async with asyncio.timeout(timeout):
                if self.request_url:
                    return await self._post(self.request_url, delivery, retry)
                return await self._send(delivery, retry)
        except (TimeoutError, ConnectionError, aiohttp.ClientError):
            return None
        finally:
            self.changed()

    def echo(self, conversation: Conversation, event: Json) -> None:
        if self.bot.id in conversation.members and (self.connected or self.request_url):
            payload = events.callback(self, event, conversation)
            task = asyncio.create_task(self.deliver("events_api", payload))
            self._echoes.add(task)
            task.add_done_callback(self._echoes.discard)

    async def drop_sockets(self, *, abruptly: bool = False) -> None:
        """Close every socket. Without a close frame, the SDK notices only at its next ping."""
        for socket in list(self._sockets):
            self._forget(socket)
            if abruptly:
                socket.cut()
            else:
                await socket.connection.close()

    async def refresh_sockets(self) -> None:
        """Ask for new connections, as Slack does every few hours."""
        for socket in list(self._sockets):
            self._forget(socket)
            await socket.connection.send_json({"type": "disconnect", "reason": "refresh_requested"})
            await socket.connection.close()

    async def _deliver_until_acknowledged(self, kind: Kind, payload: Json) -> Json:
        retries = itertools.count()
        while (ack := await self.deliver(kind, payload, retry=next(retries))) is None:
            if not self.redeliver:
                what = payload.get("event", payload).get("type", "command")
                why = "" if self.request_url or self.connected else ": no socket is connected"
                raise AssertionError(f"The bot did not acknowledge the {what}{why}")
            await asyncio.sleep(REDELIVERY_PAUSE_SECONDS)
        return ack

    async def _send(self, delivery: Delivery, retry: int) -> Json | None:
        while not self._sockets:
            await self._online.wait()
        socket = self._sockets[len(self.deliveries) % len(self._sockets)]
        envelope_id = self.new_id("envelope-")
        envelope: Json = {
            "envelope_id": envelope_id,
            "type": delivery.kind,
            "payload": delivery.payload,
            "accepts_response_payload": delivery.kind != "events_api",
        }
        if delivery.kind == "events_api":
            envelope |= {"retry_attempt": retry, "retry_reason": "timeout" if retry else ""}
        ack = socket.awaited_acks[envelope_id] = asyncio.Future[Json | None]()
        try:
            await socket.connection.send_json(envelope)
            return await ack
        finally:
            del socket.awaited_acks[envelope_id]

    async def _post(self, url: str, delivery: Delivery, retry: int) -> Json | None:
        body, content_type = _encode(delivery)
        now = str(int(time.time()))
        digest = hmac.digest(self.signing_secret.encode(), f"v0:{now}:{body}".encode(), "sha256")
        headers = {
            "Content-Type": content_type,
            "X-Slack-Request-Timestamp": now,
            "X-Slack-Signature": f"v0={digest.hex()}",
        }
        if retry:
            headers |= {"X-Slack-Retry-Num": str(retry), "X-Slack-Retry-Reason": "http_timeout"}
        self._http = self._http or aiohttp.ClientSession()
        async with self._http.post(url, data=body, headers=headers) as response:
            text = await response.text()
        if not response.ok:
            return None
        if response.content_type == "application/json":
            return dict(json.loads(text))
        return {"text": text} if text else {}

    async def _serve_socket(self, request: web.Request) -> web.WebSocketResponse:
        connection = web.WebSocketResponse(autoping=False, timeout=1)
        await connection.prepare(request)
        await connection.send_json({"type": "hello", "connection_info": {"app_id": APP_ID}})
        socket = _Socket(connection, request)
        self._sockets.append(socket)
        self._online.set()
        self.changed()
        try:
            async for frame in connection:
                if frame.type is aiohttp.WSMsgType.PING and self.answer_pings:
                    await connection.pong(frame.data)
                elif frame.type is aiohttp.WSMsgType.TEXT:
                    ack = frame.json()
                    socket.settle(ack["envelope_id"], ack.get("payload") or {})
        finally:
            self._forget(socket)
        return connection

    def _forget(self, socket: _Socket) -> None:
        self._sockets = [each for each in self._sockets if each is not socket]
        if not self._sockets:
            self._online.clear()
        for envelope_id in socket.awaited_acks:
            socket.settle(envelope_id, None)
        self.changed()

    async def _hang_up(self) -> None:
        self.redeliver, self.request_url = False, None
        await self.drop_sockets(abruptly=True)
        for task in self._echoes:
            task.cancel()
        await asyncio.gather(*self._echoes, return_exceptions=True)
        if self._http:
            await self._http.close()


def _encode(delivery: Delivery) -> tuple[str, str]:
    kind, payload = delivery
    if kind == "events_api":
        return json.dumps(payload), "application/json"
    form = {"payload": json.dumps(payload)} if kind == "interactive" else payload
    return urlencode(form), "application/x-www-form-urlencoded"
