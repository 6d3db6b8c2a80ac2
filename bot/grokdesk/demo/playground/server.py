"""The playground's HTTP server. It is on loopback, and every address holds this run's token."""

import asyncio
import math
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from grokdesk.demo.playground.interactions import INTERACTIONS
from grokdesk.demo.playground.studio import Studio
from grokdesk.demo.playground.view import view
from grokdesk.errors import SetupError

STATIC = Path(__file__).with_name("static")
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
MAX_REQUEST_BYTES = 32 * 2**20
FRAME_SECONDS = 0.04
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    port: int

    def __init__(self, studio: Studio) -> None:
        self.studio = studio
        self._token = secrets.token_urlsafe(24)
        self._ticket = ""
        self._static = {file.name: file for file in STATIC.iterdir() if file.suffix in MEDIA_TYPES}
        self.app = web.Application(middlewares=[self._guard], client_max_size=MAX_REQUEST_BYTES)
        self.app.on_response_prepare.append(_add_headers)
        role = "{role:" + "|".join(studio.people) + "}"
        self.app.router.add_get(f"/{{token}}/{role}/socket", self._socket)
        self.app.router.add_post(f"/{{token}}/{role}/do", self._do)
        self.app.router.add_get("/{token}/files/{id}", self._download)
        self.app.router.add_get("/{token}/{name:[^/]*}", self._page)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/{self._token}/"

    def single_use_url(self) -> str:
        """A URL that works once, for a browser's command line, which other users can read."""
        self._ticket = secrets.token_urlsafe(24)
        return f"http://127.0.0.1:{self.port}/{self._ticket}/"

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host")
        if host not in (f"127.0.0.1:{self.port}", f"localhost:{self.port}"):
            raise web.HTTPForbidden(text="The playground answers only to its own address.")
        if request.headers.get("Origin") not in (None, f"http://{host}"):
            raise web.HTTPForbidden(text="The playground answers only to its own page.")
        given = quote(request.match_info.get("token", ""), errors="replace")
        if self._ticket and secrets.compare_digest(given, self._ticket):
            self._ticket = ""
            raise web.HTTPSeeOther(self.url)
        if not secrets.compare_digest(given, self._token):
            raise web.HTTPForbidden(text="Open the whole address that `grokdesk demo` printed.")
        return await handler(request)

    async def _page(self, request: web.Request) -> web.Response:
        if not (file := self._static.get(request.match_info["name"] or "index.html")):
            raise web.HTTPNotFound
        media_type = MEDIA_TYPES[file.suffix]
        return web.Response(body=file.read_bytes(), content_type=media_type, charset="utf-8")

    async def _download(self, request: web.Request) -> web.Response:
        if not (file := self.studio.slack.files.get(request.match_info["id"])):
            raise web.HTTPNotFound
        disposition = f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"
        return web.Response(
            body=file.content,
            content_type="application/octet-stream",
            headers={"Content-Disposition": disposition},
        )

    async def _do(self, request: web.Request) -> web.Response:
        me = self.studio.people[request.match_info["role"]]
        self.studio.office.model.problems.clear()
        try:
            interaction = INTERACTIONS.validate_json(await request.read())
            return web.json_response(await interaction.do(self.studio, me))
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise web.HTTPBadRequest(text=f"{where}: {fault['msg']}") from None
        except (ValueError, SetupError) as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        finally:
            self.studio.slack.changed()

    async def _socket(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        pushing = asyncio.create_task(self._push(socket, request.match_info["role"]))
        try:
            await socket.receive()  # the page sends nothing, so this waits until it closes
        finally:
            pushing.cancel()
            await asyncio.gather(pushing, return_exceptions=True)
        return socket

    async def _push(self, socket: web.WebSocketResponse, role: str) -> None:
        sent = None

        def news() -> object:
            return now if (now := view(self.studio, role)) != sent else None

        try:
            while True:
                sent = await self.studio.slack.until(news, timeout=math.inf)
                await socket.send_json(sent)
                await asyncio.sleep(FRAME_SECONDS)
        finally:
            await socket.close()


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


@asynccontextmanager
async def serving(studio: Studio, port: int = 0) -> AsyncIterator[Server]:
    server = Server(studio)
    runner = web.AppRunner(server.app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            raise SetupError(
                f"Port {port} cannot be used ({error.strerror}). Choose another with --port."
            ) from None
        server.port = runner.addresses[0][1]
        yield server
    finally:
        await runner.cleanup()
