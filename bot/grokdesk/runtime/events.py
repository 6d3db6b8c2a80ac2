"""Typed events, by which the core says what it does without knowing who listens."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import structlog

from grokdesk.records import Request, Step, Usage

E = TypeVar("E")

log = structlog.get_logger()


@dataclass(frozen=True)
class RequestStarted:
    """The queue is calling a handler. Its other events come from the same context."""

    request: Request


@dataclass(frozen=True)
class RequestEnded:
    """The handler has returned, or has raised `error`."""

    request: Request
    error: BaseException | None = None


@dataclass(frozen=True)
class TurnStarted:
    """The agent is about to open its reply."""

    request: Request


@dataclass(frozen=True)
class TurnEnded:
    """The reply is delivered. A turn whose handler raises ends with `RequestEnded` alone."""

    outcome: Literal["answered", "awaiting_approval", "withdrawn", "ended_early", "bug"]


@dataclass(frozen=True)
class TextWritten:
    """Some of the model's text has been passed to the reply."""


@dataclass(frozen=True)
class StepShown:
    """A tool call has started or ended."""

    step: Step


@dataclass(frozen=True)
class ModelRequestStarted:
    model: str
    usage: Usage  # filled in as the response arrives


@dataclass(frozen=True)
class ModelRequestEnded:
    usage: Usage  # the same object as in ModelRequestStarted
    error: BaseException | None = None


@dataclass(frozen=True)
class SlackCallAnswered:
    method: str  # "other" for a URL outside the Web API, which may be a secret
    status: int


@dataclass(frozen=True)
class SlackCallFailed:
    """No HTTP response came."""

    error: Exception


@dataclass(frozen=True)
class Erased:
    """Somebody has had a person's or a thread's content erased."""


class Events:
    """Listeners are called at once, in the emitter's task, so they must not wait."""

    def __init__(self) -> None:
        self._listeners: defaultdict[type, list[Callable[[Any], None]]] = defaultdict(list)

    def listen(self, kind: type[E], listener: Callable[[E], None]) -> None:
        self._listeners[kind].append(listener)

    def emit(self, event: object) -> None:
        for listener in self._listeners[type(event)]:
            try:
                listener(event)
            except Exception:
                log.exception("a listener failed")
