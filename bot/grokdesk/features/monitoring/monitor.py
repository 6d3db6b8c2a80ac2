"""Turns the core's events into metrics, spans and one log line for each turn."""

import time
from contextvars import ContextVar
from dataclasses import dataclass, field

import structlog
from opentelemetry.trace import NoOpTracer, Span, StatusCode, Tracer, set_span_in_context

from grokdesk.declare import Catalog
from grokdesk.features.monitoring.metrics import Metrics
from grokdesk.records import TICKS_PER_USD, Usage
from grokdesk.runtime import events
from grokdesk.runtime.queue import OUTAGES

log = structlog.get_logger()


@dataclass
class HandlerRun:
    """What has happened so far while the queue handles one request."""

    began: float = field(default_factory=time.monotonic)
    span: Span | None = None  # only a turn has one
    outcome: str = "interrupted"
    usages: list[Usage] = field(default_factory=list)
    has_text: bool = False
    model_failed: bool = False  # in its latest request
    action_spans: dict[str, Span] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began


_run: ContextVar[HandlerRun | None] = ContextVar("handler_run", default=None)


class Monitor:
    def __init__(self, metrics: Metrics, actions: Catalog) -> None:
        self.tracer: Tracer = NoOpTracer()
        self._metrics = metrics
        self._actions = actions
        self._model_spans: dict[int, Span] = {}  # by the id() of the request's Usage

    def listen_to(self, source: events.Events) -> None:
        source.listen(events.RequestStarted, self._request_started)
        source.listen(events.TurnStarted, self._turn_started)
        source.listen(events.ModelRequestStarted, self._model_request_started)
        source.listen(events.TextWritten, self._text_written)
        source.listen(events.ModelRequestEnded, self._model_request_ended)
        source.listen(events.StepShown, self._step_shown)
        source.listen(events.TurnEnded, self._turn_ended)
        source.listen(events.RequestEnded, self._request_ended)
        source.listen(events.SlackCallAnswered, self._slack_call_answered)
        source.listen(events.SlackCallFailed, self._slack_call_failed)

    def _request_started(self, _: events.RequestStarted) -> None:
        _run.set(HandlerRun())

    def _turn_started(self, event: events.TurnStarted) -> None:
        if run := _run.get():
            attributes = {"grokdesk.turn": event.request.turn, "grokdesk.kind": event.request.kind}
            began = time.time_ns() - int(run.seconds * 1e9)
            run.span = self.tracer.start_span("turn", attributes=attributes, start_time=began)

    def _model_request_started(self, event: events.ModelRequestStarted) -> None:
        if turn := _current_turn():
            if not turn.usages:
                self._metrics.to_request.observe(turn.seconds)
            turn.usages.append(event.usage)
        span = self._child_span("model request", {"gen_ai.request.model": event.model})
        self._model_spans[id(event.usage)] = span

    def _text_written(self, _: events.TextWritten) -> None:
        # Text that comes before any model request is a replay, after a restart.
        if (turn := _current_turn()) and turn.usages and not turn.has_text:
            turn.has_text = True
            self._metrics.to_text.observe(turn.seconds)

    def _model_request_ended(self, event: events.ModelRequestEnded) -> None:
        usage, span = event.usage, self._model_spans.pop(id(event.usage))
        if failed := isinstance(event.error, Exception):  # a cancellation is not a failure
            self._metrics.errors.labels("model", type(event.error).__name__).inc()
            _mark_failed(span, type(event.error).__name__)
        if turn := _current_turn():
            turn.model_failed = failed
        for direction, tokens in ("input", usage.input_tokens), ("output", usage.output_tokens):
            self._metrics.tokens.labels(direction).inc(tokens)
            span.set_attribute(f"gen_ai.usage.{direction}_tokens", tokens)
        span.end()

    def _step_shown(self, event: events.StepShown) -> None:
        step, turn = event.step, _current_turn()
        if turn is None or step.name not in self._actions:  # a tool that xAI runs
            return
        if step.state == "running":
            turn.action_spans[step.id] = self._child_span("action", {"gen_ai.tool.name": step.name})
        elif span := turn.action_spans.pop(step.id, None):
            if step.state == "failed":
                self._metrics.errors.labels("action", step.name).inc()
                _mark_failed(span, "failed")
            span.end()

    def _turn_ended(self, event: events.TurnEnded) -> None:
        if event.outcome == "bug":
            self._metrics.errors.labels("turn", "bug").inc()
        if turn := _current_turn():
            failed = event.outcome == "bug" or (
                event.outcome == "ended_early" and turn.model_failed
            )
            turn.outcome = "failed" if failed else event.outcome

    def _request_ended(self, event: events.RequestEnded) -> None:
        run = _run.get()
        _run.set(None)
        if isinstance(event.error, Exception):
            self._metrics.errors.labels("request", type(event.error).__name__).inc()
        if run is None or run.span is None:
            return
        outcome = run.outcome
        if isinstance(event.error, Exception):
            outcome = "postponed" if isinstance(event.error, OUTAGES) else "failed"
        figures: dict[str, str | float] = {
            "outcome": outcome,
            "seconds": round(run.seconds, 3),
            "rounds": len(run.usages),
            "usd": sum(usage.ticks or 0 for usage in run.usages) / TICKS_PER_USD,
        }
        log.info("turn ended", turn=event.request.turn, **figures)
        self._metrics.turns.labels(outcome).observe(run.seconds)
        run.span.set_attributes({f"grokdesk.{name}": value for name, value in figures.items()})
        if outcome == "failed":
            _mark_failed(run.span, outcome)
        for span in (*run.action_spans.values(), run.span):
            span.end()

    def _slack_call_answered(self, event: events.SlackCallAnswered) -> None:
        self._metrics.slack_calls.labels(event.method, event.status).inc()

    def _slack_call_failed(self, event: events.SlackCallFailed) -> None:
        self._metrics.errors.labels("slack", type(event.error).__name__).inc()

    def _child_span(self, name: str, attributes: dict[str, str]) -> Span:
        run = _run.get()
        parent = set_span_in_context(run.span) if run and run.span else None
        return self.tracer.start_span(name, parent, attributes=attributes)


def _current_turn() -> HandlerRun | None:
    run = _run.get()
    return run if run and run.span else None


def _mark_failed(span: Span, kind: str) -> None:
    """Record only the kind of error, since its message often quotes the text that caused it."""
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)
