"""An action that is one tool of an MCP server."""

import json
import re
from base64 import b64decode
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from email.message import Message
from typing import Any, TypeVar

from mcp.types import (
    AudioContent,
    CallToolResult,
    ContentBlock,
    ImageContent,
    ResourceLink,
    TextContent,
    TextResourceContents,
    Tool,
)

from grokdesk.config.conditions import properties_of
from grokdesk.declare import Context
from grokdesk.declare.wording import in_words
from grokdesk.errors import OutcomeUnknown
from grokdesk.mcp_client import content
from grokdesk.mcp_client.connection import McpConnection
from grokdesk.mcp_client.schema_action import CARD_PREFIX, SchemaAction, digest_of
from grokdesk.mcp_client.settings import McpServer, name_fault
from grokdesk.records import Channel, Json

MAX_DESCRIPTION_CHARACTERS = 4_000

A = TypeVar("A")


class ToolAction(SchemaAction):
    """A tool as the model and the cards see it. A subclass says whose connection calls it."""

    def __init__(self, label: str, server: McpServer, written: Json, tool: Tool) -> None:
        name = action_name(label, tool.name)
        description = (tool.description or "").strip() or name
        if len(description) > MAX_DESCRIPTION_CHARACTERS:
            description = f"{description[:MAX_DESCRIPTION_CHARACTERS]} [The rest was left out.]"
        super().__init__(name, description, tool.input_schema, written)
        self.version += f".{digest_of(tool.description)}"
        self.tool_definition = tool
        self.server = label
        self.server_purpose = server.description
        self.claims_to_read = bool(tool.annotations and tool.annotations.read_only_hint)
        is_trusted = server.trust_read_only_hints and self.claims_to_read
        self.read_only = tool.name in server.read_only or is_trusted
        self.outbound = server.outbound

    def preview(self, arguments: Json) -> Json:
        # These are not sent, but the server will act on them, so the approver must see them.
        defaults = {
            name: f"{in_words(part['default'], part)} (its default)"
            for name, part in properties_of(self.function.parameters).items()
            if name not in arguments and part.get("default") not in (None, "", [], {})
        }
        sent_to = f"{self.tool_definition.name} on {self.server}"
        return defaults | {f"{CARD_PREFIX} Sent to": sent_to}

    async def read(self, ctx: Context, result: CallToolResult) -> str:
        """A result as text. Raises OutcomeUnknown if it reports an error."""
        parts = [
            await _text(ctx, block, f"{self.name}-{number}")
            for number, block in enumerate(result.content, 1)
        ]
        if _has_more_data(result):
            parts.append(json.dumps(result.structured_content, ensure_ascii=False))
        text = "\n".join(filter(None, parts))
        if result.is_error:
            # The tool may have done part of its work before failing.
            raise OutcomeUnknown(f"The tool reported an error: {text}")
        return text or "Done, with no content."


class McpAction(ToolAction):
    """A tool of a server that everyone uses with one credential."""

    def __init__(self, connection: McpConnection, written: Json, tool: Tool) -> None:
        super().__init__(connection.label, connection.settings, written, tool)
        self._connection = connection
        self.private = connection.settings.private

    async def run(self, ctx: Context, arguments: Json, destinations: Mapping[str, Channel]) -> str:
        return await self.read(ctx, await self._connection.call(self.tool_definition, arguments))


def action_name(label: str, tool: str) -> str:
    return re.sub(r"\W", "_", f"{label}_{tool}", flags=re.ASCII)


def actions_of(
    tools: Sequence[tuple[str, Tool]],
    make: Callable[[str, Tool], A],
    problems: set[tuple[str, str]],
) -> Iterator[A]:
    """Make an action of each label and tool, or add its name and the reason to `problems`."""
    uses = Counter(action_name(label, tool.name) for label, tool in tools)
    for label, tool in tools:
        name = action_name(label, tool.name)
        if fault := "two tools have this name" if uses[name] > 1 else name_fault(name):
            problems.add((name, fault))
        elif tool.execution and tool.execution.task_support == "required":
            problems.add((name, "it runs only as an MCP task, which the bot cannot start"))
        else:
            try:
                yield make(label, tool)
            except Exception as error:  # whatever one schema does, the other tools load
                problems.add((name, f"its schema is refused: {error}"))


async def _text(ctx: Context, block: ContentBlock, name: str) -> str:
    """What the model reads for one block. An image or a PDF is attached as well."""
    match block:
        case TextContent():
            return block.text
        case ResourceLink():
            link = block.model_dump_json(exclude={"type", "icons", "meta"}, exclude_none=True)
            return f"[A link, not its content: {link}]"
        case AudioContent():
            return _left_out(ctx, f"{name} ({block.mime_type}) is audio, which Grok cannot hear")
        case ImageContent():
            return await _file(ctx, name, block.mime_type, block.data)
    resource = block.resource
    if isinstance(resource, TextResourceContents):
        return f"[Resource {resource.uri}]\n{resource.text}"
    return f"[Resource {resource.uri}]\n{await _file(ctx, name, resource.mime_type, resource.blob)}"


async def _file(ctx: Context, name: str, media_type: str | None, data: str) -> str:
    label = Message()
    label["Content-Type"] = media_type or "application/octet-stream"
    try:
        return await content.read(ctx, name, b64decode(data), label.get_content_charset())
    except content.Unreadable as fault:
        return _left_out(ctx, f"{name} ({label.get_content_type()}) {fault}")
    except ValueError:
        return _left_out(ctx, f"{name} ({label.get_content_type()}) is not valid base64")


def _left_out(ctx: Context, reason: str) -> str:
    ctx.receipt.append(line := f"Left out: {reason}.")
    return f"[{line}]"


def _has_more_data(result: CallToolResult) -> bool:
    """Whether there is structured content, other than a copy of the text."""
    if (data := result.structured_content) is None:
        return False
    texts = [block.text for block in result.content if isinstance(block, TextContent)]
    copies = [*texts, *map(_parsed, texts), texts, list(map(_parsed, texts))] if texts else []
    # The official SDK wraps a value that is not an object.
    return all(data not in (copy, {"result": copy}) for copy in copies)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
