"""`/healthz` says whether anything is broken, and `/readyz` whether work can be taken now."""

import asyncio
import secrets
import time

import structlog
from aiohttp import web

from grokdesk.db.database import Database, high_priority
from grokdesk.runtime.http import Status

PROBE_SECONDS = 2.0
FRESH_SECONDS = 2.0
# More than a request takes: a small write still fits in the log of a disk that is full.
PROBE_CHARACTERS = 64 * 1024

log = structlog.get_logger()


class Health:
    """Runs the checks on demand."""

    def __init__(self, db: Database, status: Status) -> None:
        self.status = status
        self.routes = [web.get("/healthz", self._healthz), web.get("/readyz", self._readyz)]
        self._db = db
        self._probe: asyncio.Task[bool] | None = None
        self._probed_at = 0.0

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
                await self._db.run(lambda: write_probe(self._db), [])
        except Exception:
            log.exception("the database cannot be written")
            return False
        finally:
            self._probed_at = time.monotonic()
        return True

    async def _healthz(self, _: web.Request) -> web.Response:
        # A failing task is no reason to turn requests away, so only this check reports it.
        failing = sorted(self.status.supervisor.failing)
        return await self._answer(200, "".join(f"the task {name} is failing\n" for name in failing))

    async def _readyz(self, _: web.Request) -> web.Response:
        return await self._answer(200 if self.status.phase == "ok" else 503)

    async def _answer(self, status: int, faults: str = "") -> web.Response:
        checks = {
            "the database cannot be written\n": await self.database_is_up(),
            "not connected to Slack\n": await self.status.socket_is_up(),
        }
        faults += "".join(fault for fault, passed in checks.items() if not passed)
        if faults:
            return web.Response(status=503, text=faults)
        return web.Response(status=status, text=f"{self.status.phase}\n")


def write_probe(db: Database) -> None:
    db.execute(
        """insert into probes (name, padding) values ('health', ?)
           on conflict (name) do update set padding = excluded.padding""",
        secrets.token_hex(PROBE_CHARACTERS // 2),
    )
