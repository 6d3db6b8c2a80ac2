"""Converts a batch line's body into a prompt of about the same cost, to sample it live.

Fields that do not affect the cost, or have an unexpected shape, are left out: xAI validates the
line itself. Remote MCP is left out too, since a sample must have no side effects.
"""

import re
from collections.abc import Iterator
from typing import Any

from grokdesk.grok.batch_file import REST_TOOLS
from grokdesk.records import Attachment, Function, Item, Json, Prompt, ServerTool

EFFORTS = ("none", "low", "medium", "high", "xhigh")
TOOL_NAMES = {rest: ours for ours, rest in REST_TOOLS.items()}
TOOL_LISTS = {
    "web_search": ("allowed_domains", "excluded_domains"),
    "x_search": ("allowed_x_handles", "excluded_x_handles"),
    "code_execution": (),
}

_DATA_URL = re.compile(r"data:([\w/.+-]+);base64,([\w+/=]+)", re.ASCII)


def prompt_in(body: Json) -> Prompt:
    given = body.get("input") or body.get("messages")
    messages = [{"content": given}] if isinstance(given, str) else _objects(given)
    systems = [each for each in messages if each.get("role") in ("system", "developer")]
    instructions = [{"content": body.get("instructions")}, *systems]
    tools = _objects(body.get("tools"))
    effort = body.get("reasoning_effort") or _object(body.get("reasoning")).get("effort")
    lengths = ("max_output_tokens", "max_completion_tokens", "max_tokens")
    return Prompt(
        model=body["model"],
        instructions="\n".join(_item(each).text for each in instructions).strip(),
        items=tuple(_item(each) for each in messages if each not in systems),
        functions=tuple(_function(tool) for tool in tools if tool["type"] == "function"),
        tools=tuple(_server_tools(tools)),
        max_turns=_positive_int(body.get("max_turns")) or Prompt.max_turns,
        max_tokens=next(filter(None, map(_positive_int, map(body.get, lengths))), None),
        reasoning_effort=effort if effort in EFFORTS else None,
        store=False,
    )


def _item(message: Json) -> Item:
    content = message.get("content") or message.get("output")
    parts = [{"text": content}] if isinstance(content, str) else _objects(content)
    text = "\n".join(str(part["text"]) for part in parts if "text" in part)
    if message.get("role") == "assistant":
        return Item("assistant", text)
    sources = (part.get("image_url") or part.get("file_data") for part in parts)
    inline = (_DATA_URL.fullmatch(str(_object(each).get("url", each))) for each in sources)
    files = tuple(Attachment("file", found[1], found[2]) for found in inline if found)
    return Item("user", text, attachments=files)


def _function(tool: Json) -> Function:
    fields = _object(tool.get("function")) or tool
    parameters = _object(fields.get("parameters")) or {"type": "object", "properties": {}}
    return Function(str(fields.get("name")), str(fields.get("description", "")), parameters)


def _server_tools(tools: list[Json]) -> Iterator[ServerTool]:
    for tool in tools:
        name, given = (
            TOOL_NAMES.get(tool["type"], tool["type"]),
            tool | _object(tool.get("filters")),
        )
        lists = {key: list(map(str, v)) for key, v in given.items() if isinstance(v, list)}
        if name in TOOL_LISTS:
            yield ServerTool(name, {key: lists[key] for key in TOOL_LISTS[name] if key in lists})
        elif name == "collections_search" and "vector_store_ids" in lists:
            yield ServerTool(name, {"collection_ids": lists["vector_store_ids"]})


def _positive_int(value: Any) -> int | None:
    return value if isinstance(value, int) and 0 < value < 2**31 else None


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
