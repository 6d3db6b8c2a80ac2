"""An action that is one tool of an MCP server."""

import json
from collections.abc import Mapping

from mcp.types import ContentBlock, EmbeddedResource, ResourceLink, TextContent, Tool

from grokdesk.connectors.described import MARK, DescribedAction
from grokdesk.connectors.mcp_link import Link
from grokdesk.declare import Context
from grokdesk.errors import OutcomeUnknown
from grokdesk.records import Channel, Json

DESCRIPTION_CHARACTERS = 4_000


class McpAction(DescribedAction):
    def __init__(self, name: str, tool: Tool, link: Link, written: Json) -> None:
        description = (tool.description or "").strip()[:DESCRIPTION_CHARACTERS] or name
        super().__init__(name, description, tool.input_schema, written)
        self._tool = tool.name
        self._link = link
        server = link.settings
        hinted = bool(tool.annotations and tool.annotations.read_only_hint)
        self.read_only = tool.name in server.read_only or (server.trust_read_only_hints and hinted)
        self.private = server.private
        self.outbound = server.outbound

    def preview(self, arguments: Json) -> Json:
        return {f"{MARK} tool": f"{self._tool} on {self._link.label}"} | super().preview(arguments)

    async def run(self, ctx: Context, arguments: Json, destinations: Mapping[str, Channel]) -> str:
        result = await self._link.call(self._tool, arguments)
        text = "\n".join(map(_text, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        if result.is_error:
            # Nothing says how far the tool had got.
            raise OutcomeUnknown(f"The tool reported an error: {text}")
        return text or "Done, with no content."


def _text(block: ContentBlock) -> str:
    match block:
        case TextContent():
            return block.text
        case ResourceLink():
            return f"{block.name}: {block.uri}"
        case EmbeddedResource() if hasattr(block.resource, "text"):
            return str(block.resource.text)
    return f"[Content of the type {block.type} was left out.]"
