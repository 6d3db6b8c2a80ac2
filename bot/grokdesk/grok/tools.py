"""The tools that a request offers."""

import json
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from xai_sdk import tools
from xai_sdk.proto import chat_pb2

from grokdesk.grok.messages import encodable, encodable_json
from grokdesk.grok.schemas import portable
from grokdesk.records import Prompt

SERVER_TOOLS: dict[str, Callable[..., chat_pb2.Tool]] = {
    "web_search": tools.web_search,
    "x_search": tools.x_search,
    "code_execution": tools.code_execution,
    "collections_search": tools.collections_search,
    "mcp": tools.mcp,
}


def tools_for(prompt: Prompt) -> list[chat_pb2.Tool]:
    server_tools = [
        SERVER_TOOLS[tool.name](**_encodable_options(tool.options)) for tool in prompt.tools
    ]
    return server_tools + [_function(f.name, f.description, f.schema) for f in prompt.functions]


def tool_choice_for(prompt: Prompt) -> chat_pb2.ToolChoice | None:
    if prompt.tool_choice == "auto":
        return None  # the default, and xAI refuses any choice when there are no tools
    if prompt.tool_choice == "required":
        return chat_pb2.ToolChoice(mode=chat_pb2.TOOL_MODE_REQUIRED)
    return chat_pb2.ToolChoice(function_name=prompt.tool_choice)


def _encodable_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: encodable_json(value) if isinstance(value, str | list | tuple | dict) else value
        for name, value in options.items()
    }


@lru_cache(maxsize=512)  # a request holds a copy, so it cannot change what is kept here
def _function(name: str, description: str, schema: str) -> chat_pb2.Tool:
    parameters = json.dumps(portable(json.loads(schema)), ensure_ascii=False)
    return chat_pb2.Tool(
        function=chat_pb2.Function(
            name=encodable(name),
            description=encodable(description),
            parameters=encodable(parameters),
        )
    )
