"""Sends a message in simpler forms when Slack refuses its blocks. No words are lost."""

from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar
from xml.sax.saxutils import unescape

import structlog

from grokdesk.errors import ChatRefused
from grokdesk.records import Json
from grokdesk.slack import blocks
from grokdesk.slack.blocks import Content
from grokdesk.slack.markdown import slices, split_at_tables
from grokdesk.slack.markup import escape

T = TypeVar("T")

TOO_LONG = {"msg_too_long", "msg_blocks_too_long"}
BAD_CONTENT = TOO_LONG | {"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_many"}
NO_BUTTONS = "Slack did not let me show the buttons of this message."

log = structlog.get_logger()


async def send_or_simplify(send: Callable[[Json], Awaitable[T]], content: Content) -> T:
    """Call `send` with the message's arguments, and again with plainer ones while it is refused."""
    try:
        return await send(content.arguments())
    except ChatRefused as refusal:
        return await send_simplified(send, content, refusal)


async def send_simplified(
    send: Callable[[Json], Awaitable[T]], content: Content, refusal: ChatRefused
) -> T:
    """After a refusal, try each simpler form until Slack accepts one."""
    forms = _simpler_forms(content)
    while refusal.code in BAD_CONTENT and (arguments := next(forms, None)):
        log.warning("Slack refuses a message's blocks; sending it plainer", code=refusal.code)
        try:
            return await send(arguments)
        except ChatRefused as again:
            refusal = again
    raise refusal


def _simpler_forms(content: Content) -> Iterator[Json]:
    """Yield the message without thumbs, then tables, layout, Markdown, and finally buttons."""
    if (current := blocks.essential(content.blocks)) != list(content.blocks):
        yield Content(content.preview, current).arguments()
    for simplify in (_without_tables, _without_layout, _as_sections):
        if (simpler := [part for block in current for part in simplify(block)]) != current:
            current = simpler
            yield Content(content.preview, current).arguments()
    if any(e.get("action_id") == "approve" for b in current for e in b.get("elements", ())):
        return  # a card that nobody can approve would hold up its thread; a refusal ends its call
    lines = [NO_BUTTONS if block["type"] == "actions" else _mrkdwn(block) for block in current]
    text = "\n".join(filter(None, lines)) or escape(content.preview)
    # Left to itself, Slack would link every address in it.
    yield {"text": text, "blocks": [], "parse": "none"}


def _without_tables(block: Json) -> list[Json]:
    if block["type"] != "markdown":
        return [block]
    return [
        part
        for text, is_table in split_at_tables(block["text"])
        for part in (_plain_sections(text) if is_table else [blocks.markdown(text)])
    ]


def _without_layout(block: Json) -> list[Json]:
    return [block] if block["type"] == "markdown" else _as_sections(block)


def _as_sections(block: Json) -> list[Json]:
    if block["type"] == "actions":
        return [block]
    if block["type"] in ("markdown", "rich_text") or block.get("text", {}).get("emoji") is False:
        return _plain_sections(unescape(_mrkdwn(block)))
    accessory = (
        [{"type": "actions", "elements": [block["accessory"]]}] if "accessory" in block else []
    )
    return [*blocks.sections(_mrkdwn(block)), *accessory]


def _plain_sections(text: str) -> list[Json]:
    parts = filter(str.strip, slices(text, blocks.MAX_TEXT_BYTES))
    return [{"type": "section", "text": blocks.plain(part)} for part in parts]


def _mrkdwn(node: Json) -> str:
    """The words in a block, escaped unless they were mrkdwn already."""
    if isinstance(text := node.get("text"), str):
        return text if node["type"] == "mrkdwn" else escape(text)
    if node["type"] == "rich_text_quote":  # each line stays marked, or it could pass for ours
        quoted = "".join(map(_mrkdwn, node["elements"]))
        return "\n".join(f"│ {line}" for line in quoted.splitlines())
    children = [text, *node.get("fields", ()), *node.get("elements", ())]
    return "\n".join(_mrkdwn(child) for child in children if child)
