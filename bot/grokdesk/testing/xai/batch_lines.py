"""A JSONL file as batch requests. Any other shape raises."""

import json

from xai_sdk.proto import batch_pb2, chat_pb2

from grokdesk.records import Json
from grokdesk.testing.xai.rest_requests import as_proto

MAX_LINES = 50_000
SERVER_TOOLS = {
    "web_search": "web_search",
    "x_search": "x_search",
    "code_interpreter": "code_execution",
    "file_search": "collections_search",
    "mcp": "mcp",
}


def requests_in(content: bytes) -> list[batch_pb2.BatchRequest]:
    requests = [_request(json.loads(line)) for line in content.splitlines()]
    if (
        not 0
        < len({request.batch_request_id for request in requests})
        == len(requests)
        <= MAX_LINES
    ):
        raise ValueError(f"a file has 1 to {MAX_LINES} lines, each with its own custom_id")
    return requests


def _request(line: Json) -> batch_pb2.BatchRequest:
    read = {("POST", "/v1/responses"): _responses, ("POST", "/v1/chat/completions"): _completions}
    body = read[line["method"], line["url"]](line["body"])
    return batch_pb2.BatchRequest(batch_request_id=line["custom_id"], completion_request=body)


def _completions(body: Json) -> chat_pb2.GetCompletionsRequest:
    return as_proto(body | {"stream": False})


def _responses(body: Json) -> chat_pb2.GetCompletionsRequest:
    said = body["input"]
    nested = {
        "model": body["model"],
        "messages": [{"role": "user", "content": said}] if isinstance(said, str) else said,
    }
    if choice := body.get("tool_choice"):
        nested["tool_choice"] = choice if isinstance(choice, str) else _nested(choice)
    tools = body.get("tools", ())
    if functions := [_nested(tool) for tool in tools if tool["type"] == "function"]:
        nested["tools"] = functions
    request = _completions(nested)
    for tool in tools:
        if tool["type"] != "function":
            getattr(request.tools.add(), SERVER_TOOLS[tool["type"]]).SetInParent()
    return request


def _nested(flat: Json) -> Json:
    return {"type": flat["type"], "function": {k: v for k, v in flat.items() if k != "type"}}
