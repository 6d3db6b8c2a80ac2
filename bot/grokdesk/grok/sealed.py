"""A response that xAI does not store, kept with its encrypted state in `Item.blob`."""

from base64 import b64decode, b64encode
from collections.abc import Sequence

from xai_sdk.proto import chat_pb2

from grokdesk.records import Item, Prompt

# A batch result names the model as xAI resolved it, which may not be the name that was asked for.
# Its job keeps to one model, so it needs no check.
ANY_MODEL = "*"


def seal(model: str, messages: Sequence[chat_pb2.Message]) -> str:
    if not any(message.encrypted_content for message in messages):
        return ""
    kept = chat_pb2.GetCompletionsRequest(model=model, messages=messages)
    return b64encode(kept.SerializeToString()).decode()


def unseal(item: Item, prompt: Prompt) -> Sequence[chat_pb2.Message]:
    """The item's messages as xAI wrote them, if this prompt goes where they came from."""
    if prompt.store or item.role != "assistant":
        return ()
    if not all(call.is_whole for call in item.calls):
        return ()  # its state is good only with the broken arguments, which must not go back
    kept = chat_pb2.GetCompletionsRequest.FromString(b64decode(item.blob))
    return list(kept.messages) if kept.model in (prompt.model, ANY_MODEL) else ()
