"""Encrypted state: given out with each output, and good only with that output and model."""

from collections.abc import Iterable
from uuid import uuid4

from xai_sdk.chat import Response
from xai_sdk.proto import chat_pb2

from grokdesk.testing.xai.chunks import Chunk

CHARACTERS_PER_SEALED_TOKEN = 5
UNREADABLE = "Could not decrypt the provided encrypted_content."


class Seals:
    def __init__(self) -> None:
        self._sealed: dict[str, tuple[object, ...]] = {}
        self._expired: set[str] = set()

    def expire(self) -> None:
        self._expired |= self._sealed.keys()

    def add_to(self, chunks: list[Chunk], model: str) -> None:
        last_deltas = {output.index: output.delta for chunk in chunks for output in chunk.outputs}
        reasoning = max((chunk.usage.reasoning_tokens for chunk in chunks), default=0)
        for delta in last_deltas.values():
            delta.encrypted_content += uuid4().hex + "x" * CHARACTERS_PER_SEALED_TOKEN * reasoning
        response = Response(chat_pb2.GetChatCompletionResponse(), None)
        for chunk in chunks:
            response.process_chunk(chunk)
        for output in response.proto.outputs:
            said = output.message
            whole = (model, said.role, said.content, list(said.tool_calls))
            self._sealed[said.encrypted_content] = whole

    def are_misused(self, request: chat_pb2.GetCompletionsRequest) -> bool:
        return any(
            self._sealed.get(sent.encrypted_content)
            != (request.model, sent.role, sent.content[0].text, list(sent.tool_calls))
            for sent in _with_state(request)
        )

    def have_expired(self, request: chat_pb2.GetCompletionsRequest) -> bool:
        return any(sent.encrypted_content in self._expired for sent in _with_state(request))


def _with_state(request: chat_pb2.GetCompletionsRequest) -> Iterable[chat_pb2.Message]:
    return (m for m in request.messages if m.encrypted_content and m.role != chat_pb2.ROLE_USER)
