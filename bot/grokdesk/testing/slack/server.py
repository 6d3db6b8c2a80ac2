"""The HTTP server that puts the workspace on loopback."""

import asyncio
from collections.abc import Callable
from typing import Self

from aiohttp import web
from aiohttp.typedefs import Handler

from . import access, files, methods
from .faults import Faults
from .limits import Refusal
from .people import People
from .quotas import Quotas
from .render import Json
from .workspace import Call

MAX_REQUEST_BYTES = 2**30  # Slack's limit on a file


@web.middleware
async def _no_web_pages(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The playground runs this beside a browser, in which any site can try loopback ports."""
    if "Origin" in request.headers or request.url.host not in ("127.0.0.1", "localhost"):
        raise web.HTTPForbidden
    return await handler(request)


class SlackStandIn(People, Faults, Quotas):
    """Slack's Web API, Socket Mode and Events API. Use it with `async with`."""

    def __init__(
        self, *, bot_user_id: str = "UBOT", bot_id: str = "BBOT", team_id: str = "TTEAM"
    ) -> None:
        People.__init__(self, bot_user_id=bot_user_id, bot_id=bot_id, team_id=team_id)
        Faults.__init__(self)
        Quotas.__init__(self)
        self.latency = 0.0  # seconds before each reply of the Web API
        app = web.Application(middlewares=[_no_web_pages], client_max_size=MAX_REQUEST_BYTES)
        app.router.add_route("*", "/api/{method}", self._serve_api)
        app.router.add_get(f"/socket/{self.ticket}/{{key}}", self._serve_handshake)
        app.router.add_post(f"/upload/{self.ticket}/{{file}}", self._serve_upload)
        app.router.add_get("/files-pri/{team}-{file}/{name:.*}", self._serve_download)
        app.router.add_post(f"/respond/{self.ticket}/{{key}}", self._serve_response_url)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.heal()
        await self._hang_up()
        await self._runner.cleanup()

    @property
    def environment(self) -> dict[str, str]:
        """The variables that point a bot here."""
        return {
            "SLACK_BOT_TOKEN": self.bot_token,
            "SLACK_APP_TOKEN": self.app_token,
            "SLACK_API_URL": f"{self.url}/api/",
        }

    async def _serve_api(self, request: web.Request) -> web.Response:
        name = request.match_info["method"]
        arguments = await methods.read_arguments(name, request)
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        token = arguments.pop("token", bearer)
        self.calls.append(Call(name, arguments))
        self.changed()
        if self.latency:
            await asyncio.sleep(self.latency)
        if refusal := self._over_quota(name, arguments):
            return refusal.response()
        response = await self._answer(
            name, request, lambda: methods.call(self, name, token, arguments)
        )
        response.headers["x-oauth-scopes"] = ",".join(sorted(access.granted(self)))
        return response

    async def _serve_handshake(self, request: web.Request) -> web.StreamResponse:
        """A socket's URL can be tried once, whether or not that works."""
        if (key := request.match_info["key"]) not in self.socket_keys:
            raise web.HTTPUnauthorized
        self.socket_keys.remove(key)
        if fault := self._next_fault("socket"):
            return fault.response()
        return await self._serve_socket(request)

    async def _serve_upload(self, request: web.Request) -> web.Response:
        content = await request.read()

        def store() -> Json:
            if not (file := self.uploads.get(request.match_info["file"])):
                raise Refusal("file_not_found")
            file.content = content
            return {"ok": True}

        return await self._answer("upload", request, store, refusal_status=404)

    async def _serve_download(self, request: web.Request) -> web.Response:
        file = request.match_info["file"]
        has_token = request.headers.get("Authorization") == f"Bearer {self.bot_token}"
        self.calls.append(Call("download", {"file": file}))
        return await self._suffer(
            "download", request, lambda: files.download(self, file, has_token=has_token)
        )

    async def _serve_response_url(self, request: web.Request) -> web.Response:
        body = await request.json()

        def respond() -> Json:
            if not (responder := self._responders.get(request.match_info["key"])):
                raise Refusal("expired_url")
            responder.use_url(body)
            return {"ok": True}

        return await self._answer("response_url", request, respond, refusal_status=404)

    async def _answer(
        self, name: str, request: web.Request, work: Callable[[], Json], refusal_status: int = 200
    ) -> web.Response:
        def attempt() -> web.Response:
            try:
                return web.json_response(work())
            except Refusal as refusal:
                return web.json_response(refusal.body, status=refusal_status)
            finally:
                self.changed()

        return await self._suffer(name, request, attempt)
