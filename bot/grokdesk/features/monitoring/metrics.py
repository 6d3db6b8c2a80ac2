"""The Prometheus metrics, and `/metrics`. Labels come from code or the manifest, never messages."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from aiohttp import web
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from grokdesk.budget import meters
from grokdesk.budget.spend import Spend
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import StoreUnavailable
from grokdesk.features.monitoring.health import PROBE_SECONDS, Health
from grokdesk.records import TICKS_PER_USD
from grokdesk.runtime.queue import decode_request

SECONDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)


class Metrics:
    """The counters and timers that events update."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter = partial(Counter, namespace="grokdesk", registry=self.registry)
        timer = partial(Histogram, namespace="grokdesk", registry=self.registry, buckets=SECONDS)
        self.to_request = timer("model_request_delay_seconds", "Turn start to first model request")
        self.to_text = timer("first_text_seconds", "Turn start to the model's first text")
        self.turns = timer("turn_seconds", "Whole turns", ["outcome"])
        self.tokens = counter("tokens", "Tokens of live model requests", ["direction"])
        self.errors = counter("errors", "Failures", ["source", "kind"])
        self.slack_calls = counter("slack_calls", "Slack's HTTP answers", ["method", "status"])


class MetricsPage:
    """Serves `/metrics`. It reads the gauges at each scrape."""

    def __init__(
        self,
        metrics: Metrics,
        health: Health,
        db: Database,
        manifest_file: ManifestFile,
        now: Callable[[], float],
        slack_quotas: Callable[[], Awaitable[dict[str, int]]],
    ) -> None:
        self.routes = [web.get("/metrics", self._scrape)]
        self._registry = metrics.registry
        self._health = health
        self._db = db
        self._manifest_file = manifest_file
        self._now = now
        self._slack_quotas = slack_quotas
        gauge = partial(Gauge, namespace="grokdesk", registry=metrics.registry)
        self._up = gauge("up", "1 if the part passes its health check", ["part"])
        self._depth = gauge("queue_depth", "Requests that are due and unfinished")
        self._age = gauge("queue_age_seconds", "How long the oldest of them has been due")
        self._spend = gauge("spend_usd", "The workspace's spend", ["period"])
        self._allowed = gauge("spend_limit_usd", "The workspace's limit", ["period"])
        self._quota = gauge("slack_quota_left", "Calls that could be made now", ["method"])

    async def _scrape(self, _: web.Request) -> web.Response:
        self._up.labels("database").set(await self._health.database_is_up())
        self._up.labels("socket").set(await self._health.status.socket_is_up())
        self._up.labels("tasks").set(not self._health.status.supervisor.failing)
        # The other figures matter most while the database is down.
        with suppress(StoreUnavailable, TimeoutError):
            async with asyncio.timeout(PROBE_SECONDS):
                await self._read()
        body = generate_latest(self._registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _read(self) -> None:
        for method, calls in (await self._slack_quotas()).items():
            self._quota.labels(method).set(calls)
        waits = await self._db.read(self._seconds_due)
        self._depth.set(len(waits))
        self._age.set(max(waits, default=0))
        day = meters.today()
        for meter in meters.workspace_meters(self._manifest_file.current.limits, day):
            reading = await Spend(self._db).read(meter, str(day))
            self._spend.labels(meter.scope).set(reading.used / TICKS_PER_USD)
            self._allowed.labels(meter.scope).set(reading.allowed / TICKS_PER_USD)

    def _seconds_due(self) -> list[float]:
        """Return how long each unfinished request has been due."""
        now = self._now()
        sql = "select body, created_at from requests where body is not null and due_at <= ?"
        rows = self._db.rows(sql, now)
        pending = ((decode_request(row["body"]), row["created_at"]) for row in rows)
        return [
            max(0, now - max(request.due_at, created_at))
            for request, created_at in pending
            if request.due_at <= now and not request.is_long_running
        ]
