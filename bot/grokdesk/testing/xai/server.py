"""The gRPC server, its queue of scripted responses and its stored chains."""

from collections import deque
from collections.abc import AsyncGenerator, Callable, Sequence
from secrets import token_hex
from typing import Any, NoReturn, Self
from uuid import uuid4

import grpc
from aiohttp import web
from grpc import StatusCode
from xai_sdk.proto import batch_pb2_grpc, chat_pb2, chat_pb2_grpc, files_pb2_grpc

from grokdesk.testing.xai.account import Account
from grokdesk.testing.xai.batches import BatchService, Steps
from grokdesk.testing.xai.chunks import Chunk, Performance
from grokdesk.testing.xai.media import MediaService
from grokdesk.testing.xai.rest import Rest
from grokdesk.testing.xai.rules import faults
from grokdesk.testing.xai.script import (
    DEFAULT_USD,
    Call,
    Fail,
    Gate,
    Part,
    Pause,
    Say,
    Script,
    Search,
)
from grokdesk.testing.xai.seals import UNREADABLE, Seals
from grokdesk.testing.xai.seen import Message, Seen

Context = grpc.aio.ServicerContext[Any, Any]
MAX_REQUEST_BYTES = 20 * 2**20


class XaiStandIn(chat_pb2_grpc.ChatServicer):
    """Answers each request with the next scripted response, or else asks `responder`.

    A refused request uses up no response. It is kept in `requests`, and the reason in `problems`.
    """

    def __init__(self) -> None:
        self.responder: Callable[[Seen], Sequence[Part]] | None = None
        self.api_key = f"xai-{token_hex(16)}"
        self.requests: list[Seen] = []
        self.problems: list[str] = []
        self.open_streams = 0
        self.rest = Rest(
            self.GetCompletionChunk,
            self.problems,
            self.api_key,
            lambda: self.account.aliases_by_model,
        )
        self.batches = BatchService(self.api_key, self.problems, self._fault_in, self._perform)
        self.media = MediaService(self.api_key, self.problems)
        self.account = Account(self._check_key)
        self._seals = Seals()
        self._scripts: deque[Script] = deque()
        self._chains: dict[str, tuple[Message, ...]] = {}
        self._ever_stored: set[str] = set()

    async def __aenter__(self) -> Self:
        self._server = grpc.aio.server(
            options=[
                ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
                ("grpc.so_reuseport", 0),  # or two stand-ins could be given one port
            ]
        )
        chat_pb2_grpc.add_ChatServicer_to_server(self, self._server)  # type: ignore[no-untyped-call]
        batch_pb2_grpc.add_BatchMgmtServicer_to_server(self.batches, self._server)  # type: ignore[no-untyped-call]
        files_pb2_grpc.add_FilesServicer_to_server(self.batches, self._server)  # type: ignore[no-untyped-call]
        self.account.add_to(self._server)
        self.media.add_to(self._server)
        self.host = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        await self._server.start()
        await self.rest.start(MAX_REQUEST_BYTES, web.post("/v1/stt", self.media.transcribe))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._server.stop(grace=None)
        await self.rest.stop()

    @property
    def environment(self) -> dict[str, str]:
        return {
            "XAI_API_KEY": self.api_key,
            "XAI_API_HOST": self.host,
            "XAI_API_INSECURE": "1",
            "XAI_BASE_URL": self.rest.url,
        }

    @property
    def stored(self) -> set[str]:
        return set(self._chains)

    def expire_chains(self) -> None:
        self._chains.clear()
        self._seals.expire()

    def will(
        self,
        *parts: Part,
        usd: float | None = DEFAULT_USD,
        reasoning_tokens: int = 0,
        finish: str | None = "REASON_STOP",
        cached_tokens: int = 0,
    ) -> None:
        """Queue a response. With `usd=None` it reports no cost; with `finish=None` it just ends."""
        if any(isinstance(part, str) for part in parts):
            raise TypeError("`will` takes parts, such as Say(text). For text, use `will_say`.")
        self._scripts.append(Script(parts, usd, reasoning_tokens, finish, cached_tokens))

    def will_say(
        self,
        text: str | Sequence[str],
        *,
        sources: Sequence[str] = (),
        usd: float | None = DEFAULT_USD,
        chunk_size: int = Say.chunk_size,
    ) -> None:
        self.will(Say(text, sources=sources, chunk_size=chunk_size), usd=usd)

    def will_call(self, name: str, /, **arguments: Any) -> None:
        self.will(Call(name, arguments))

    def will_fail(self, code: StatusCode, details: str = "") -> None:
        self.will(Fail(code, details))

    async def GetCompletionChunk(
        self, request: chat_pb2.GetCompletionsRequest, context: Context
    ) -> AsyncGenerator[Chunk]:
        earlier = self._chains.get(request.previous_response_id, ())
        conversation = dict(context.invocation_metadata() or ()).get("x-grok-conv-id", "")
        seen = Seen(request, str(uuid4()), earlier, str(conversation))
        self.requests.append(seen)
        await self._check_key(context)
        if request.previous_response_id:
            await self._check_stored(request.previous_response_id, context)
        if fault := self._fault_in(seen):
            await self._refuse(context, StatusCode.INVALID_ARGUMENT, fault)
        if self._seals.have_expired(request):
            await context.abort(StatusCode.INVALID_ARGUMENT, UNREADABLE)
        try:
            steps = self._perform(seen)
        except Exception as error:  # gRPC would pass it off as an outage, and the bot would retry
            await self._refuse(context, StatusCode.FAILED_PRECONDITION, f"Bad script: {error!r}")
        self.open_streams += 1
        try:
            for step in steps:
                if isinstance(step, Fail):
                    await context.abort(step.code, step.details)
                elif isinstance(step, Gate | Pause):
                    await step.hold()
                else:
                    yield step
        finally:
            self.open_streams -= 1
        if request.store_messages:
            answer = Message.streamed(step for step in steps if isinstance(step, Chunk))
            self._chains[seen.id] = (*seen.history, answer)
            self._ever_stored.add(seen.id)

    async def DeleteStoredCompletion(
        self, request: chat_pb2.DeleteStoredCompletionRequest, context: Context
    ) -> chat_pb2.DeleteStoredCompletionResponse:
        await self._check_key(context)
        if self._chains.pop(request.response_id, None) is None:
            await context.abort(StatusCode.NOT_FOUND, _not_found(request.response_id))
        return chat_pb2.DeleteStoredCompletionResponse(response_id=request.response_id)

    def _fault_in(self, seen: Seen) -> str | None:
        return UNREADABLE if self._seals.are_misused(seen.proto) else next(faults(seen), None)

    def _perform(self, seen: Seen) -> Steps:
        steps = list(Performance(self._script_for(seen), seen, self.batches.files))
        if seen.proto.use_encrypted_content:
            chunks = [step for step in steps if isinstance(step, Chunk)]
            self._seals.add_to(chunks, seen.proto.model)
        return steps

    def _script_for(self, seen: Seen) -> Script:
        if self._scripts:
            script = self._scripts.popleft()
        elif self.responder:
            script = Script(self.responder(seen))
        else:
            raise LookupError(f"no response is scripted for request {len(self.requests)}")
        offered = {*seen.tools, "attachment_search"}  # xAI turns that one on by itself
        for part in script.parts:
            if isinstance(part, Search) and part.tool not in offered:
                raise LookupError(f"{part.tool} was not offered")
        return script

    async def _check_key(self, context: Context) -> None:
        if ("authorization", f"Bearer {self.api_key}") not in (context.invocation_metadata() or ()):
            await self._refuse(context, StatusCode.INVALID_ARGUMENT, "Incorrect API key provided.")

    async def _check_stored(self, response_id: str, context: Context) -> None:
        if response_id not in self._ever_stored:
            await self._refuse(context, StatusCode.NOT_FOUND, _not_found(response_id))
        if response_id not in self._chains:  # it has expired, which is no fault of the client
            await context.abort(StatusCode.NOT_FOUND, _not_found(response_id))

    async def _refuse(self, context: Context, code: StatusCode, reason: str) -> NoReturn:
        self.problems.append(reason)
        await context.abort(code, reason)


def _not_found(response_id: str) -> str:
    return f"Response with id={response_id} not found"
