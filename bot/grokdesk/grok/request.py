"""A prompt as xAI's request. The same prompt always gives the same request."""

from typing import cast

from xai_sdk import AsyncClient
from xai_sdk.proto import chat_pb2
from xai_sdk.types import ReasoningEffort

from grokdesk.grok.messages import messages_for
from grokdesk.grok.tools import tool_choice_for, tools_for
from grokdesk.records import Prompt


def headers_for(prompt: Prompt) -> dict[str, str]:
    """xAI's cache is per server, and this header keeps a conversation on one of them."""
    return {"x-grok-conv-id": prompt.conversation} if prompt.conversation else {}


def request_for(client: AsyncClient, prompt: Prompt) -> chat_pb2.GetCompletionsRequest:
    chat = client.chat.create(
        prompt.model,
        messages=messages_for(prompt),
        tools=tools_for(prompt),
        tool_choice=tool_choice_for(prompt),
        previous_response_id=prompt.previous_response_id or None,
        store_messages=prompt.store,
        use_encrypted_content=not prompt.store,
        safety_identifier=prompt.safety_identifier or None,
        max_turns=prompt.max_turns,
        max_tokens=prompt.max_tokens,
        reasoning_effort=cast("ReasoningEffort | None", prompt.reasoning_effort),
    )
    request: chat_pb2.GetCompletionsRequest = chat.proto
    request.n = 1
    return request
