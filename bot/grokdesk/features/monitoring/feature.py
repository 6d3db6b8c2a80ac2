"""Health checks, metrics, traces and a log line for each turn."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from grokdesk.feature import Feature, Parts
from grokdesk.features.monitoring.health import Health
from grokdesk.features.monitoring.metrics import Metrics, MetricsPage
from grokdesk.features.monitoring.monitor import Monitor
from grokdesk.features.monitoring.tracing import open_tracer
from grokdesk.runtime.http import serving
from grokdesk.services import Services


def start(services: Services) -> Parts:
    environment = services.environment
    metrics, health = Metrics(), Health(services.db, services.status)
    monitor = Monitor(metrics, services.actions)
    monitor.listen_to(services.events)
    page = MetricsPage(
        metrics,
        health,
        services.db,
        services.manifest_file,
        services.queue.now,
        services.slack_quotas,
    )

    @asynccontextmanager
    async def exporting() -> AsyncIterator[None]:
        host, port = environment.grokdesk_metrics_host, environment.grokdesk_metrics_port
        async with (
            open_tracer(environment.variables) as monitor.tracer,
            serving(page.routes, host, port, "GROKDESK_METRICS_PORT") as bound_port,
        ):
            services.status.ports["metrics_port"] = bound_port
            yield

    return Parts(routes=health.routes, resources=[exporting()])


FEATURE = Feature(start=start)
