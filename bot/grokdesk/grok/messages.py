"""Transcript items as xAI's messages."""

import base64
import json
from typing import Any

from xai_sdk.chat import assistant, file, image, system, tool_result, user
from xai_sdk.proto import chat_pb2

from grokdesk.grok.call_ids import original_id
from grokdesk.grok.sealed import unseal
from grokdesk.records import Attachment, Item, Prompt, ToolCall

EMPTY = "(empty)"  # xAI refuses a message with no content


def messages_for(prompt: Prompt) -> list[chat_pb2.Message]:
    messages = []
    # A chain already begins with its instructions.
    if prompt.instructions.strip() and not prompt.previous_response_id:
        messages.append(system(encodable(prompt.instructions)))
    resent = set[str]()
    for item in prompt.items:
        if as_written := unseal(item, prompt):
            messages += as_written
        elif item.role == "assistant" and item.calls:
            resent.update(call.id for call in item.calls)
            messages.append(_with_calls(item))
        elif item.role == "assistant":
            messages.append(assistant(_content(item)))
        elif item.role == "tool":
            # A call that xAI has stored or sealed is known only by the id that xAI gave it.
            call_id = item.answers if item.answers in resent else original_id(item.answers)
            messages.append(tool_result(_content(item), tool_call_id=call_id or None))
        else:
            messages.append(user(_content(item), *map(_inline, item.attachments)))
    return messages


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can carry and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def encodable_json(value: Any) -> Any:
    """`encodable`, for every string in a JSON value."""
    return json.loads(encodable(json.dumps(value, ensure_ascii=False)))


def arguments_of(call: ToolCall) -> str:
    """Some servers parse the calls in a history, and refuse the request for a broken one."""
    return encodable(call.arguments) if call.is_whole else "{}"


def _content(item: Item) -> str:
    return encodable(item.text) if item.text.strip() else EMPTY


def _inline(attachment: Attachment) -> chat_pb2.Content:
    if attachment.is_image:
        return image(attachment.data_url)
    data = base64.b64decode(attachment.data)
    return file(data=data, filename=encodable(attachment.name), mime_type=attachment.media_type)


def _with_calls(item: Item) -> chat_pb2.Message:
    message = assistant(encodable(item.text))
    for call in item.calls:
        message.tool_calls.add(
            id=call.id,
            type=chat_pb2.TOOL_CALL_TYPE_CLIENT_SIDE_TOOL,
            function=chat_pb2.FunctionCall(name=encodable(call.name), arguments=arguments_of(call)),
        )
    return message
