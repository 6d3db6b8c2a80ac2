"""Converts a prompt into the body of a Chat Completions request."""

from grokdesk.grok.protocol import arguments_of, content_of, encodable_json
from grokdesk.grok.schemas import portable
from grokdesk.records import Attachment, Function, Item, Json, Prompt, ToolCall, encodable


def body_for(prompt: Prompt) -> Json:
    messages = [_message(item) for item in prompt.items]
    if prompt.instructions.strip():
        messages.insert(0, {"role": "system", "content": encodable(prompt.instructions)})
    optional = {
        "tools": [_tool(function) for function in prompt.functions],
        "tool_choice": _tool_choice(prompt.tool_choice),
        "max_completion_tokens": prompt.max_tokens,
        "reasoning_effort": prompt.reasoning_effort,
        "safety_identifier": prompt.safety_identifier,
    }
    return {
        "model": prompt.model,
        "messages": messages,
        "stream_options": {"include_usage": True},
        **{name: value for name, value in optional.items() if value},
    }


def _tool_choice(choice: str) -> Json | str | None:
    if choice == "auto":
        return None  # the default, and xAI refuses any choice when there are no tools
    return choice if choice == "required" else {"type": "function", "function": {"name": choice}}


def _message(item: Item) -> Json:
    if item.calls:
        calls = [_call(call) for call in item.calls]
        # xAI refuses null content here, so no text is "".
        return {"role": "assistant", "content": encodable(item.text), "tool_calls": calls}
    text = content_of(item)
    if item.role == "assistant":
        return {"role": "assistant", "content": text}
    if item.role == "tool":
        return {"role": "tool", "tool_call_id": item.answers, "content": text}
    parts = [_attachment(attachment) for attachment in item.attachments]
    return {"role": "user", "content": [{"type": "text", "text": text}, *parts] if parts else text}


def _attachment(attachment: Attachment) -> Json:
    if attachment.is_image:
        return {"type": "image_url", "image_url": {"url": attachment.data_url}}
    note = f"\n[The file {attachment.name!r} is unreadable: this API takes only text and images.]"
    return {"type": "text", "text": note}


def _call(call: ToolCall) -> Json:
    function = {"name": encodable(call.name), "arguments": arguments_of(call)}
    return {"id": call.id, "type": "function", "function": function}


def _tool(function: Function) -> Json:
    return {
        "type": "function",
        "function": {
            "name": encodable(function.name),
            "description": encodable(function.description),
            "parameters": encodable_json(portable(function.parameters)),
        },
    }
