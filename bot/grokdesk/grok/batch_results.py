"""Parses the result of one request in a batch, with the code that reads live answers."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import grpc
from xai_sdk import AsyncClient
from xai_sdk.chat import Response
from xai_sdk.proto import batch_pb2, chat_pb2

from grokdesk.errors import ContentRefused, ModelBusy
from grokdesk.grok.failures import RESULT_RULES, explain
from grokdesk.grok.protocol import (
    ANY_MODEL,
    ID_SUFFIX,
    GrpcAnswerBuilder,
    original_id,
    pack_encrypted,
)
from grokdesk.ports import NullProgress
from grokdesk.records import BatchResult, ToolCall, Usage

CODES = {code.value[0]: code.name for code in grpc.StatusCode}


def is_visible(result: batch_pb2.BatchResult) -> bool:
    """Whether a result can be read yet. xAI may list it earlier, with a temporary error."""
    return "not yet visible" not in result.error.message.lower()


def parse_result(result: batch_pb2.BatchResult, client: AsyncClient) -> BatchResult:
    id_ = result.batch_request_id
    if result.error.code:
        code = CODES.get(result.error.code, "UNKNOWN")
        if code == "CANCELLED":
            return BatchResult(id_, error="Cancelled before it ran.", cancelled=True)
        error = explain(code, result.error.message, RESULT_RULES)
        refusal = Usage(is_refused=isinstance(error, ContentRefused))
        return BatchResult(
            id_, usage=refusal, error=str(error), passing=isinstance(error, ModelBusy)
        )

    # The SDK's result.response sees only the first output, and after a search that one is empty.
    response = result.response.completion_response
    usage = Usage(started=True)
    answer = GrpcAnswerBuilder(NullProgress(), usage)
    for chunk in as_chunks(response):
        answer.read(chunk)
    usage.response_id = ""  # there is nothing to continue or delete
    try:
        completion = answer.finish()
    except ModelBusy:
        return BatchResult(id_, usage=usage, error="Grok's answer broke off.", passing=True)
    messages = client.chat.create(response.model).append(Response(response, None)).messages
    calls = tuple(_with_stable_ids(completion.item.calls, id_))
    item = replace(completion.item, calls=calls, blob=pack_encrypted(ANY_MODEL, messages))
    return BatchResult(id_, item, usage, completion.cut_short)


def as_chunks(
    response: chat_pb2.GetChatCompletionResponse,
) -> list[chat_pb2.GetChatCompletionChunk]:
    """Convert a whole response into a stream: one chunk per output, usage and citations last."""
    chunks = []
    for output in response.outputs:
        fields = {field.name: value for field, value in output.message.ListFields()}
        chunk = chat_pb2.GetChatCompletionChunk(id=response.id, model=response.model)
        chunk.outputs.add(
            index=output.index, finish_reason=output.finish_reason, delta=chat_pb2.Delta(**fields)
        )
        chunks.append(chunk)
    chunks = chunks or [chat_pb2.GetChatCompletionChunk(id=response.id)]
    chunks[-1].usage.CopyFrom(response.usage)
    chunks[-1].citations.extend(response.citations)
    return chunks


def _with_stable_ids(calls: Iterable[ToolCall], request_id: str) -> Iterator[ToolCall]:
    """Replace our random call ids with ones that are the same each time a result is read."""
    for number, call in enumerate(calls):
        stable = f"{original_id(call.id)}{ID_SUFFIX}{request_id}_{number}"
        yield replace(call, id=stable) if ID_SUFFIX in call.id else call
