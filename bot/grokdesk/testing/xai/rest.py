"""Chat Completions, as a translation to and from the gRPC stand-in."""

import json
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import aclosing, suppress
from itertools import count
from typing import Any, NoReturn

from aiohttp import web
from grpc import StatusCode
from xai_sdk.proto import chat_pb2, sample_pb2

from grokdesk.records import Json
from grokdesk.testing.xai.chunks import Chunk
from grokdesk.testing.xai.rest_requests import as_proto

FRAGMENT_CHARACTERS = 16
STATUSES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.ABORTED: 409,
    StatusCode.FAILED_PRECONDITION: 412,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}
FINISHES = {sample_pb2.REASON_STOP: "stop", sample_pb2.REASON_TOOL_CALLS: "tool_calls"}


class _Aborted(Exception):
    pass


class _Context:
    """As much of a gRPC context as the stand-in uses."""

    def __init__(self, headers: Mapping[str, str]) -> None:
        self._headers = headers

    def invocation_metadata(self) -> list[tuple[str, str]]:
        return [(name.lower(), value) for name, value in self._headers.items()]

    async def abort(self, code: StatusCode, details: str) -> NoReturn:
        raise _Aborted(code, details)


class Rest:
    """Keeps each request as it came, in `bodies` and `headers`."""

    def __init__(
        self,
        respond: Callable[[Any, Any], AsyncGenerator[Chunk]],
        problems: list[str],
        api_key: str,
        models: Callable[[], Mapping[str, list[str]]],
    ) -> None:
        self.bodies: list[Json] = []
        self.headers: list[Mapping[str, str]] = []
        self._respond = respond
        self._problems = problems
        self._api_key = api_key
        self._models = models

    async def start(self, max_bytes: int, *routes: web.RouteDef) -> None:
        app = web.Application(client_max_size=max_bytes)
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_get("/v1/models", self._list_models)
        app.add_routes(routes)
        self._runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def stop(self) -> None:
        await self._runner.cleanup()

    async def _list_models(self, request: web.Request) -> web.Response:
        if request.headers.get("Authorization") != f"Bearer {self._api_key}":
            return web.json_response({"error": "Incorrect API key provided."}, status=401)
        names = [each for name, aliases in self._models().items() for each in (name, *aliases)]
        models = [{"id": name, "object": "model"} for name in names]
        return web.json_response({"object": "list", "data": models})

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        self.bodies.append(body)
        self.headers.append(request.headers)
        try:
            proto = as_proto(body)
            if "multi-agent" in proto.model:
                raise ValueError("a multi-agent model does not take Chat Completions")
        except (KeyError, TypeError, ValueError) as error:
            self._problems.append(reason := f"Malformed request: {error!r}")
            return web.json_response({"code": "INVALID_ARGUMENT", "error": reason}, status=400)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with suppress(ConnectionError):
            try:
                async with aclosing(self._respond(proto, _Context(request.headers))) as chunks:
                    indexes = count()
                    async for chunk in chunks:
                        await response.prepare(request)
                        for event in _events(chunk, indexes, body):
                            await response.write(f"data: {json.dumps(event)}\n\n".encode())
                last = "[DONE]"
            except _Aborted as aborted:
                code, details = aborted.args
                last = json.dumps({"code": code.name, "error": details or code.name})
                if not response.prepared:
                    return web.json_response(text=last, status=STATUSES.get(code, 500))
            await response.prepare(request)
            await response.write(f"data: {last}\n\n".encode())
        return response


def _events(chunk: Chunk, indexes: Iterator[int], body: Json) -> Iterator[Json]:
    head = {"id": chunk.id, "object": "chat.completion.chunk", "model": chunk.model, "created": 0}
    for output in chunk.outputs:
        for delta in _deltas(output.delta, indexes):
            yield head | {"choices": [{"index": 0, "delta": delta}]}
        if output.finish_reason:
            finish = FINISHES.get(output.finish_reason, "length")
            yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
            if body.get("stream_options", {}).get("include_usage"):
                yield head | {"choices": [], "usage": _usage(chunk)}


def _deltas(delta: chat_pb2.Delta, indexes: Iterator[int]) -> Iterator[Json]:
    yield {"role": "assistant", "content": delta.content}
    for call, index in zip(delta.tool_calls, indexes, strict=False):
        opening = {"id": call.id, "type": "function", "function": {"name": call.function.name}}
        yield {"tool_calls": [{"index": index, **opening}]}
        arguments = call.function.arguments
        for start in range(0, len(arguments), FRAGMENT_CHARACTERS):
            fragment = arguments[start : start + FRAGMENT_CHARACTERS]
            yield {"tool_calls": [{"index": index, "function": {"arguments": fragment}}]}


def _usage(chunk: Chunk) -> Json:
    usage = chunk.usage
    priced = usage.HasField("cost_in_usd_ticks")
    return {
        "prompt_tokens": usage.prompt_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_prompt_text_tokens},
        "completion_tokens": usage.completion_tokens,
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        "total_tokens": usage.total_tokens,
        **({"cost_in_usd_ticks": usage.cost_in_usd_ticks} if priced else {}),
    }
