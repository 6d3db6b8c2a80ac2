"""OpenTelemetry, when a collector is named.

The provider is never made the global one, so libraries' spans, which may quote prompts and
errors, are never recorded.
"""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from opentelemetry.trace import NoOpTracer, Tracer

from grokdesk.errors import SetupError
from grokdesk.extras import needs_extra

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

ENDPOINT = "OTEL_EXPORTER_OTLP_ENDPOINT"
FLUSH_SECONDS = 2.0


@asynccontextmanager
async def open_tracer(variables: Mapping[str, str]) -> AsyncIterator[Tracer]:
    if ENDPOINT not in variables:
        yield NoOpTracer()
        return
    provider = _provider(variables)
    try:
        yield provider.get_tracer("grokdesk")
    finally:
        # A daemon, so that a dead collector cannot hold up the exit.
        flush = threading.Thread(target=provider.shutdown, daemon=True)
        flush.start()
        await asyncio.to_thread(flush.join, FLUSH_SECONDS)


def _provider(variables: Mapping[str, str]) -> "TracerProvider":
    endpoint = variables[ENDPOINT].strip().rstrip("/")
    protocol = variables.get("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
    if protocol != "http/protobuf" or not endpoint.startswith(("http://", "https://")):
        raise SetupError(
            f"Spans are sent as OTLP over HTTP. Set {ENDPOINT} to a URL such as "
            "http://127.0.0.1:4318, and leave OTEL_EXPORTER_OTLP_PROTOCOL unset."
        )
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.util.re import parse_env_headers
    except ImportError as error:
        raise SetupError(needs_extra(ENDPOINT, "otel")) from error

    logging.getLogger("opentelemetry.util.re").disabled = True  # it quotes a malformed header
    headers = parse_env_headers(variables.get("OTEL_EXPORTER_OTLP_HEADERS", ""), liberal=True)
    exporter = OTLPSpanExporter(f"{endpoint}/v1/traces", headers=dict(headers))
    resource = Resource.create({"service.name": variables.get("OTEL_SERVICE_NAME", "grokdesk")})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    return provider
