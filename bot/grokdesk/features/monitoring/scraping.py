"""`/metrics`, on a listener of its own. Whatever is a level is read only when it is scraped."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, Gauge, generate_latest

from grokdesk.budget import meters as days
from grokdesk.budget.meters import workspace_meters
from grokdesk.config import Environment
from grokdesk.errors import StoreUnavailable
from grokdesk.features.monitoring.health import PROBE_SECONDS, Health
from grokdesk.features.monitoring.metrics import Metrics
from grokdesk.records import TICKS_PER_USD
from grokdesk.runtime.http import serving
from grokdesk.services import Services


class Levels:
    def __init__(
        self,
        metrics: Metrics,
        services: Services,
        health: Health,
        quotas_left: Callable[[], Awaitable[dict[str, int]]],
    ) -> None:
        self._registry = metrics.registry
        self._services = services
        self._health = health
        self._quotas_left = quotas_left
        gauge = partial(Gauge, namespace="grokdesk", registry=metrics.registry)
        self._up = gauge("up", "1 if the part passes its health check", ["part"])
        self._depth = gauge("queue_depth", "Requests that are due and unfinished")
        self._age = gauge("queue_age_seconds", "How long the oldest of them has been due")
        self._spend = gauge("spend_usd", "The workspace's spend", ["period"])
        self._allowed = gauge("spend_limit_usd", "The workspace's limit", ["period"])
        self._quota = gauge("slack_quota_left", "Calls that could be made now", ["method"])

    def served(self, environment: Environment) -> AbstractAsyncContextManager[int | None]:
        host, port = environment.grokdesk_metrics_host, environment.grokdesk_metrics_port
        return serving([web.get("/metrics", self._scrape)], host, port, "GROKDESK_METRICS_PORT")

    async def _scrape(self, _: web.Request) -> web.Response:
        self._up.labels("database").set(await self._health.database_is_up())
        self._up.labels("socket").set(await self._health.socket_is_up())
        self._up.labels("tasks").set(not self._health.supervisor.failing)
        # The other figures matter most while the database is away.
        with suppress(StoreUnavailable, TimeoutError):
            async with asyncio.timeout(PROBE_SECONDS):
                await self._read()
        body = generate_latest(self._registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _read(self) -> None:
        for method, calls in (await self._quotas_left()).items():
            self._quota.labels(method).set(calls)
        services, day = self._services, days.today()
        waits = await services.store.vitals.waits(services.queue.now())
        self._depth.set(len(waits))
        self._age.set(max(waits, default=0))
        for meter in workspace_meters(services.manifest.limits, day):
            reading = await services.store.spend.read(meter, str(day))
            self._spend.labels(meter.scope).set(reading.used / TICKS_PER_USD)
            self._allowed.labels(meter.scope).set(reading.allowed / TICKS_PER_USD)
