"""The ports, wrapped so that the turn's watch sees what passes through them."""

from collections.abc import Callable
from typing import Any, cast

from opentelemetry.trace import Tracer

from grokdesk.features.monitoring.metrics import Metrics
from grokdesk.features.monitoring.turns import Watch, current, mark_failed
from grokdesk.ports import Model, Origin, Progress, Reply
from grokdesk.records import Completion, Person, Prompt, Step, TurnRequest, Usage


class WatchedModel:
    def __init__(self, model: Model, metrics: Metrics, tracer: Tracer) -> None:
        self._model = model
        self._metrics = metrics
        self._tracer = tracer

    async def ask(self, prompt: Prompt, progress: Progress, usage: Usage) -> Completion:
        attributes = {"gen_ai.request.model": prompt.model}
        if (watch := current.get()) and watch.span:
            watch.see_request(usage)
            watch.model_failed = False
            span = watch.child("model request", attributes)
        else:  # a job's row
            span = self._tracer.start_span("model request", attributes=attributes)
        try:
            return await self._model.ask(prompt, progress, usage)
        except Exception as error:
            self._metrics.errors.labels("model", type(error).__name__).inc()
            mark_failed(span, type(error).__name__)
            if watch:
                watch.model_failed = True
            raise
        finally:
            for direction, tokens in ("input", usage.input_tokens), ("output", usage.output_tokens):
                self._metrics.tokens.labels(direction).inc(tokens)
                span.set_attribute(f"gen_ai.usage.{direction}_tokens", tokens)
            span.end()

    async def forget(self, response_id: str) -> None:
        await self._model.forget(response_id)


def watched_chat(chat: Origin) -> Origin:
    return cast(Origin, _WatchedChat(chat))


class _WatchedChat:
    def __init__(self, chat: Origin) -> None:
        self._chat = chat

    def __getattr__(self, name: str) -> Any:
        return getattr(self._chat, name)

    async def reply(self, request: TurnRequest, asker: Person, gone: Callable[[], None]) -> Reply:
        if (watch := current.get()) is None:
            return await self._chat.reply(request, asker, gone)
        watch.begin_turn(request)
        return cast(Reply, _WatchedReply(await self._chat.reply(request, asker, gone), watch))


class _WatchedReply:
    def __init__(self, reply: Reply, watch: Watch) -> None:
        self._reply = reply
        self._watch = watch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reply, name)

    def write(self, text: str) -> None:
        self._reply.write(text)
        self._watch.see_text()

    def show(self, step: Step) -> None:
        self._reply.show(step)
        self._watch.see_step(step)
