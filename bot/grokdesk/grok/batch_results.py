"""How one request of a batch ended, read as a live answer would be."""

from dataclasses import replace

import grpc
from xai_sdk import AsyncClient
from xai_sdk.chat import Response
from xai_sdk.proto import batch_pb2

from grokdesk.errors import ContentRefused, ModelBusy
from grokdesk.grok.failures import RESULT_RULES, explain
from grokdesk.grok.protocol import (
    ANY_MODEL,
    AnswerBuilder,
    as_chunks,
    pack_encrypted,
    with_stable_ids,
)
from grokdesk.ports import NullProgress
from grokdesk.records import BatchResult, Usage

CODES = {code.value[0]: code.name for code in grpc.StatusCode}


def is_visible(result: batch_pb2.BatchResult) -> bool:
    """xAI can list a result before it can be read, with an error that a later listing lacks."""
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
    answer = AnswerBuilder(NullProgress(), usage)
    for chunk in as_chunks(response):
        answer.read(chunk)
    usage.response_id = ""  # there is nothing to continue or delete
    try:
        completion = answer.finish()
    except ModelBusy:
        return BatchResult(id_, usage=usage, error="Grok's answer broke off.", passing=True)
    messages = client.chat.create(response.model).append(Response(response, None)).messages
    calls = tuple(with_stable_ids(completion.item.calls, id_))
    item = replace(completion.item, calls=calls, blob=pack_encrypted(ANY_MODEL, messages))
    return BatchResult(id_, item, usage, completion.cut_short)
