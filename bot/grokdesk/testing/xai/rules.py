"""What xAI refuses, is reported to refuse, or does not promise to accept."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

from grokdesk.testing.xai.seen import Message, Seen

MAX_FUNCTIONS = 128
RESERVED_NAMES = {"tool_search", "web_search", "view_image"}
REFUSED_KEYWORDS = {"minLength", "maxLength", "minItems", "maxItems", "minContains", "maxContains"}
DATA_KEYWORDS = {"default", "const", "enum", "examples", "discriminator"}


def faults(seen: Seen) -> Iterator[str]:
    yield from _tool_faults(seen)
    yield from _multi_agent_faults(seen)
    for sent in seen.proto.messages:
        filled = any(part.text.strip() or not part.HasField("text") for part in sent.content)
        if not sent.content or not (filled or sent.tool_calls or sent.encrypted_content):
            yield "Each message must have at least one content element."
        if not all(call.is_whole for call in Message.sent(sent).calls):
            yield "Failed to parse tool call arguments as JSON."
    history = seen.history
    if any(message.role == "system" for message in history[1:]):
        yield "A chain takes one system prompt, at its start."
    yield from _pairing_faults(history)


def _multi_agent_faults(seen: Seen) -> Iterator[str]:
    if not seen.is_multi_agent:
        if seen.proto.HasField("agent_count"):
            yield "Only a multi-agent model takes agent_count."
    elif seen.functions:
        yield "Client-side tools are not supported for multi-agent models."
    elif seen.proto.HasField("max_tokens"):
        yield "max_tokens is not supported for multi-agent models."


def _tool_faults(seen: Seen) -> Iterator[str]:
    names = [tool.function.name for tool in seen.proto.tools if tool.HasField("function")]
    if len(names) > MAX_FUNCTIONS:
        yield f"At most {MAX_FUNCTIONS} functions are allowed."
    if seen.proto.HasField("tool_choice") and not seen.proto.tools:
        yield "A tool_choice was set on the request but no tools were specified."
    if (chosen := seen.proto.tool_choice.function_name) and chosen not in names:
        yield f"The tool_choice {chosen} is not among the functions."
    for name, count in Counter(names + seen.tools).items():
        if count > 1 and name != "mcp":
            yield f"Duplicate tool names: {name}"
    for name, schema in seen.functions.items():
        if name in RESERVED_NAMES:
            yield f"The function name {name} is reserved."
        if schema.get("type") != "object":
            yield f"The schema of {name} must be an object."
        for branch in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
            if branch.get("type") != "object" and "properties" not in branch:
                yield f"{name}: tool parameter root must be an object type."
        if _is_circular(schema, schema, ()):
            yield f"The schema of {name} has a circular $ref."
        yield from (f"The schema of {name} has {fault}." for fault in _schema_faults(schema))


def _schema_faults(schema: Any) -> Iterator[str]:
    if isinstance(schema, list):
        for member in schema:
            yield from _schema_faults(member)
    elif isinstance(schema, dict):
        for keyword, value in schema.items():
            if keyword in REFUSED_KEYWORDS:
                yield keyword
            elif keyword in ("enum", "anyOf") and not value:
                yield f"an empty {keyword}"
            elif keyword == "enum" and "/" in json.dumps(value):
                yield "a slash in an enum"
            elif keyword == "items" and isinstance(value, list):
                yield "a list as items"
            elif keyword in ("properties", "$defs"):
                if any(isinstance(member, bool) for member in value.values()):
                    yield "true or false as a schema"
                yield from _schema_faults(list(value.values()))
            elif keyword not in DATA_KEYWORDS:
                yield from _schema_faults(value)


def _is_circular(node: Any, root: Any, followed: tuple[str, ...]) -> bool:
    if isinstance(node, dict) and isinstance(ref := node.get("$ref"), str):
        target = reduce(getitem, ref.split("/")[1:], root)
        return ref in followed or _is_circular(target, root, (*followed, ref))
    parts = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return any(_is_circular(part, root, followed) for part in parts)


def _pairing_faults(history: list[Message]) -> Iterator[str]:
    """Each call to a function gets one result, before anything else is said."""
    waiting: list[str] = []
    for message in history:
        if message.role != "tool":
            yield from (f"The call {call_id!r} was left unanswered." for call_id in waiting)
            waiting = [call.id for call in message.calls]
        elif message.answers in waiting:
            waiting.remove(message.answers)
        else:
            yield f"No call {message.answers!r} is waiting for a result."
    yield from (f"The call {call_id!r} was left unanswered." for call_id in waiting)
