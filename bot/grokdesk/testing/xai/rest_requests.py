"""A Chat Completions body as a gRPC request. Any other shape raises."""

import json

from xai_sdk.chat import image, text
from xai_sdk.proto import chat_pb2

from grokdesk.records import Json

REQUIRED = {"model", "messages", "stream"}
OPTIONAL = {
    "stream_options",
    "tools",
    "tool_choice",
    "max_completion_tokens",
    "reasoning_effort",
    "safety_identifier",
}


def as_proto(body: Json) -> chat_pb2.GetCompletionsRequest:
    if not REQUIRED <= body.keys() <= REQUIRED | OPTIONAL or body.get("tools") == []:
        raise ValueError(f"missing, unknown or empty fields among {sorted(body)}")
    effort = body.get("reasoning_effort")
    return chat_pb2.GetCompletionsRequest(
        model=body["model"],
        messages=[_message(message) for message in body["messages"]],
        tools=[_tool(_function_of(tool)) for tool in body.get("tools", ())],
        tool_choice=_choice(body["tool_choice"]) if "tool_choice" in body else None,
        max_tokens=body.get("max_completion_tokens"),
        safety_identifier=body.get("safety_identifier"),
        reasoning_effort=effort and f"EFFORT_{effort.upper()}",
    )


def _choice(choice: Json | str) -> chat_pb2.ToolChoice:
    if isinstance(choice, str):
        return chat_pb2.ToolChoice(mode=f"TOOL_MODE_{choice.upper()}")
    return chat_pb2.ToolChoice(function_name=_function_of(choice)["name"])


def _message(message: Json) -> chat_pb2.Message:
    content = message["content"]
    return chat_pb2.Message(
        role=f"ROLE_{message['role'].upper()}",
        content=[text(content)] if isinstance(content, str) else [_part(p) for p in content],
        tool_calls=[
            chat_pb2.ToolCall(id=call["id"], function=chat_pb2.FunctionCall(**_function_of(call)))
            for call in message.get("tool_calls", ())
        ],
        tool_call_id=message["tool_call_id"] if message["role"] == "tool" else None,
    )


def _part(part: Json) -> chat_pb2.Content:
    return text(part["text"]) if part["type"] == "text" else image(part["image_url"]["url"])


def _tool(function: Json) -> chat_pb2.Tool:
    fields: Json = function | {"parameters": json.dumps(function["parameters"])}
    return chat_pb2.Tool(function=chat_pb2.Function(**fields))


def _function_of(entry: Json) -> Json:
    if entry["type"] != "function":
        raise ValueError(f"this API has only functions, not {entry['type']}")
    return dict(entry["function"])
