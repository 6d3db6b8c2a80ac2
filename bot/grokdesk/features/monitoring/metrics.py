"""One bot's figures. A label's values come from code or the manifest, never from a message."""

from functools import partial
from types import SimpleNamespace

import aiohttp
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

SECONDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)


class Metrics:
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

    def slack_trace(self, api_url: str) -> aiohttp.TraceConfig:
        """Counts what a session hears from Slack."""

        async def answered(
            _: aiohttp.ClientSession, __: SimpleNamespace, call: aiohttp.TraceRequestEndParams
        ) -> None:
            # Any other URL, such as a file's, is unique and may be a secret.
            is_method = str(call.url).startswith(api_url)
            method = call.url.name if is_method else "other"
            self.slack_calls.labels(method, call.response.status).inc()

        async def failed(
            _: aiohttp.ClientSession, __: SimpleNamespace, call: aiohttp.TraceRequestExceptionParams
        ) -> None:
            if isinstance(call.exception, Exception):
                self.errors.labels("slack", type(call.exception).__name__).inc()

        trace = aiohttp.TraceConfig()
        trace.on_request_end.append(answered)
        trace.on_request_exception.append(failed)
        return trace
