"""Follows each turn from its handler's start to its end."""

import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import structlog
from opentelemetry.trace import Span, StatusCode, Tracer, set_span_in_context

from grokdesk.declare import Catalog
from grokdesk.errors import OUR_FAULT
from grokdesk.features.monitoring.metrics import Metrics
from grokdesk.records import TICKS_PER_USD, Request, Step, Usage
from grokdesk.runtime.queue import OUTAGES, Handler
from grokdesk.services import Services

log = structlog.get_logger()


def mark_failed(span: Span, kind: str) -> None:
    """Only the kind: an exception's message often quotes the text that caused it."""
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)


@dataclass
class Watch:
    """One handler's run. It is a turn, and has a span, from when it opens a reply."""

    metrics: Metrics
    tracer: Tracer
    actions: Catalog
    began: float = field(default_factory=time.monotonic)
    span: Span | None = None
    usages: list[Usage] = field(default_factory=list)
    has_text: bool = False
    model_failed: bool = False  # in its latest request
    running: dict[str, Span] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    def begin_turn(self, request: Request) -> None:
        attributes = {"grokdesk.turn": request.turn, "grokdesk.kind": request.kind}
        began = time.time_ns() - int(self.seconds * 1e9)
        self.span = self.tracer.start_span("turn", attributes=attributes, start_time=began)

    def child(self, name: str, attributes: dict[str, str]) -> Span:
        parent = set_span_in_context(self.span) if self.span else None
        return self.tracer.start_span(name, parent, attributes=attributes)

    def see_request(self, usage: Usage) -> None:
        if not self.usages:
            self.metrics.to_request.observe(self.seconds)
        self.usages.append(usage)

    def see_text(self) -> None:
        # Text that comes before any request is a replay, after a restart.
        if self.usages and not self.has_text:
            self.has_text = True
            self.metrics.to_text.observe(self.seconds)

    def see_step(self, step: Step) -> None:
        if step.name not in self.actions:  # a tool that xAI runs
            return
        if step.state == "running":
            self.running[step.id] = self.child("action", {"gen_ai.tool.name": step.name})
        elif span := self.running.pop(step.id, None):
            if step.state == "failed":
                self.metrics.errors.labels("action", step.name).inc()
                mark_failed(span, "failed")
            span.end()

    def end(self, request: Request, outcome: str) -> None:
        if self.span is None:
            return
        figures: dict[str, str | float] = {
            "outcome": outcome,
            "seconds": round(self.seconds, 3),
            "rounds": len(self.usages),
            "usd": sum(usage.ticks or 0 for usage in self.usages) / TICKS_PER_USD,
        }
        log.info("turn ended", turn=request.turn, **figures)
        self.metrics.turns.labels(outcome).observe(self.seconds)
        self.span.set_attributes({f"grokdesk.{name}": value for name, value in figures.items()})
        if outcome == "failed":
            mark_failed(self.span, outcome)
        for span in (*self.running.values(), self.span):
            span.end()


current: ContextVar[Watch | None] = ContextVar("watch", default=None)


class Watcher:
    def __init__(self, services: Services, metrics: Metrics, tracer: Tracer) -> None:
        self._services = services
        self._metrics = metrics
        self._tracer = tracer

    def around(
        self, handlers: dict[type[Request], Handler[Any]]
    ) -> dict[type[Request], Handler[Any]]:
        return {kind: partial(self._handle, handler) for kind, handler in handlers.items()}

    async def _handle(self, handler: Handler[Request], request: Request) -> None:
        watch = Watch(self._metrics, self._tracer, self._services.actions)
        outcome, token = "interrupted", current.set(watch)
        try:
            await handler(request)
            if watch.span:
                outcome = await self._outcome(request, watch)
        except Exception as error:
            self._metrics.errors.labels("request", type(error).__name__).inc()
            outcome = "postponed" if isinstance(error, OUTAGES) else "failed"
            raise
        finally:
            current.reset(token)
            watch.end(request, outcome)

    async def _outcome(self, request: Request, watch: Watch) -> str:
        state = await self._services.store.turns.state(request)
        if state.ending is None:
            return "awaiting_approval" if state.is_waiting else "answered"
        if state.ending.notice is None:
            return "withdrawn"
        if state.ending.notice.text == OUR_FAULT:
            self._metrics.errors.labels("turn", "bug").inc()
            return "failed"
        return "failed" if watch.model_failed else "ended_early"
