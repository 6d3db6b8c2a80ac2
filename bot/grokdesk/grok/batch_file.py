"""Writes and validates xAI's JSONL file of batch requests."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from grokdesk.errors import SetupError
from grokdesk.grok.schemas import portable
from grokdesk.records import Json, Prompt, ServerTool

MAX_LINES = 50_000
MAX_BYTES = 200 * 10**6
MAX_LINE_BYTES = 25 * 10**6
RESPONSES = "/v1/responses"
CONVERSATION_FIELDS = {RESPONSES: "input", "/v1/chat/completions": "messages"}
REST_TOOLS = {"code_execution": "code_interpreter", "collections_search": "file_search"}
REST_OPTIONS = {
    "collection_ids": "vector_store_ids",
    "limit": "max_num_results",
    "allowed_tool_names": "allowed_tools",
}
FILTERS = {"allowed_domains", "excluded_domains"}
CREDENTIAL = "authorization"


def line_for(id_: str, prompt: Prompt) -> bytes:
    """Return a prompt's first request as a line for the Responses API, without credentials."""
    functions = [
        {
            "type": "function",
            "name": function.name,
            "description": function.description,
            "parameters": portable(function.parameters),
        }
        for function in prompt.functions
    ]
    choice = prompt.tool_choice
    is_mode = choice in ("auto", "required")
    body = {
        "model": prompt.model,
        "input": [
            {"role": "system", "content": prompt.instructions},
            *({"role": "user", "content": item.text} for item in prompt.items),
        ],
        "tools": [*map(_server_tool, prompt.tools), *functions],
        "tool_choice": choice if is_mode else {"type": "function", "name": choice},
        "max_turns": prompt.max_turns,
        "max_output_tokens": prompt.max_tokens,
        "reasoning": prompt.reasoning_effort and {"effort": prompt.reasoning_effort},
        "store": False,
        "safety_identifier": prompt.safety_identifier or None,
    }
    body = {name: value for name, value in body.items() if value is not None}
    line = {"custom_id": id_, "method": "POST", "url": RESPONSES, "body": body}
    text = json.dumps(line, ensure_ascii=False, default=datetime.isoformat)
    return f"{text}\n".encode(errors="replace")


def checked(lines: Iterable[bytes]) -> Iterator[Json]:
    """Yield each line's body, and raise at an invalid one: xAI would cancel the whole batch."""
    ids: dict[str, int] = {}
    size = 0
    for number, line in enumerate(lines, 1):
        size += len(line)
        try:
            if number > MAX_LINES or size > MAX_BYTES:
                raise ValueError(
                    f"xAI takes at most {MAX_LINES:,} lines and {MAX_BYTES // 10**6} MB in a file. "
                    "Split it, or use `grokdesk batch run`"
                )
            request = _request(line)
            if (first := ids.setdefault(request["custom_id"], number)) != number:
                raise ValueError(f"its custom_id is the same as line {first}'s")
            yield request["body"]
        except ValueError as fault:
            raise SetupError(f"Line {number:,}: {fault}.") from None
    if not ids:
        raise SetupError("There are no requests in the file.")


def _server_tool(tool: ServerTool) -> Json:
    entry: Json = {"type": REST_TOOLS.get(tool.name, tool.name)}
    for name, value in tool.options.items():
        if value and name != CREDENTIAL:
            holder = entry.setdefault("filters", {}) if name in FILTERS else entry
            holder[REST_OPTIONS.get(name, name)] = value
    return entry


def _request(line: bytes) -> Json:
    if len(line) > MAX_LINE_BYTES:
        raise ValueError(f"it is over xAI's limit of {MAX_LINE_BYTES // 10**6} MB for a request")
    # xAI gets the file as it is, so neither can be passed over.
    if line.startswith(BOM_UTF8):
        raise ValueError("it starts with a byte order mark. Save the file as UTF-8 without BOM")
    if not line.strip():
        raise ValueError("it is empty. Remove it")
    try:
        request = json.loads(line.decode())
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON ({error.msg}, column {error.colno})") from None
    if not isinstance(request, dict):
        raise ValueError("it must be a JSON object")
    _require(request, "custom_id", str, "text")
    if request.get("method") != "POST":
        raise ValueError('method must be "POST"')
    if not (conversation := CONVERSATION_FIELDS.get(str(request.get("url")))):
        raise ValueError(f"url must be {' or '.join(CONVERSATION_FIELDS)}")
    body = _require(request, "body", dict, "an object")
    _require(body, "model", str, "text")
    _require(body, conversation, (list, str) if conversation == "input" else list, "a list")
    tools = body.get("tools") or []
    if not (isinstance(tools, list) and all(isinstance(tool, dict) for tool in tools)):
        raise ValueError("tools must be a list of objects")
    for tool in tools:
        _require(tool, "type", str, "text")
    return request


def _require(holder: Json, name: str, kind: type | tuple[type, ...], description: str) -> Any:
    if not (isinstance(holder.get(name), kind) and holder[name]):
        raise ValueError(f"{name} must be {description}, and not empty")
    return holder[name]
