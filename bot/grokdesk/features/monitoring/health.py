"""`/healthz` says whether anything is broken, and `/readyz` whether work can be taken now."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Literal

import structlog
from aiohttp import web

from grokdesk.db.database import high_priority
from grokdesk.runtime.tasks import Supervisor
from grokdesk.store import Store

PROBE_SECONDS = 2.0
FRESH_SECONDS = 2.0

IsConnected = Callable[[], Awaitable[bool]]

log = structlog.get_logger()


class Health:
    """Nothing runs until somebody asks."""

    def __init__(self, store: Store, supervisor: Supervisor) -> None:
        self.supervisor = supervisor
        self.phase: Literal["starting", "ok", "draining"] = "starting"
        self._store = store
        self._is_connected: IsConnected | None = None
        self._probe: asyncio.Task[bool] | None = None
        self._probed_at = 0.0

    @property
    def routes(self) -> list[web.RouteDef]:
        return [web.get("/healthz", self._healthz), web.get("/readyz", self._readyz)]

    @contextmanager
    def in_service(self, is_connected: IsConnected | None) -> Iterator[None]:
        """Before and after this the socket is closed on purpose, which is no fault."""
        self.phase, self._is_connected = "ok", is_connected
        try:
            yield
        finally:
            self.phase, self._is_connected = "draining", None

    async def socket_is_up(self) -> bool:
        return self._is_connected is None or await self._is_connected()

    async def database_is_up(self) -> bool:
        # Callers share one probe, so none pile up behind a database that hangs.
        is_stale = time.monotonic() - self._probed_at >= FRESH_SECONDS
        if self._probe is None or (self._probe.done() and is_stale):
            self._probe = asyncio.create_task(self._write())
        probe = self._probe
        await asyncio.wait([probe], timeout=PROBE_SECONDS)
        return probe.done() and probe.result()

    async def _write(self) -> bool:
        try:
            with high_priority():
                await self._store.vitals.probe()
        except Exception:
            log.exception("the database cannot be written")
            return False
        finally:
            self._probed_at = time.monotonic()
        return True

    async def _healthz(self, _: web.Request) -> web.Response:
        # A failing task is no reason to turn requests away, so only this check reports it.
        failing = sorted(self.supervisor.failing)
        return await self._answer(200, "".join(f"the task {name} is failing\n" for name in failing))

    async def _readyz(self, _: web.Request) -> web.Response:
        return await self._answer(200 if self.phase == "ok" else 503)

    async def _answer(self, status: int, faults: str = "") -> web.Response:
        checks = {
            "the database cannot be written\n": await self.database_is_up(),
            "not connected to Slack\n": await self.socket_is_up(),
        }
        faults += "".join(fault for fault, passed in checks.items() if not passed)
        if faults:
            return web.Response(status=503, text=faults)
        return web.Response(status=status, text=f"{self.phase}\n")
