"""All that a message shows, in Slack's own markup. Its `text` is often only a part of that."""

import re
from collections.abc import Iterable
from typing import Any

from grokdesk.records import Json
from grokdesk.slack.markup import escape

_BETWEEN_ELEMENTS = {"rich_text": "\n", "context": " ", "actions": " "}
_BAR = re.compile(r"(<[^<>]*>)|\|")  # one inside a link does not end a cell


def content(message: Json) -> str:
    text, blocks = message.get("text") or "", message.get("blocks") or []
    if text and not message.get("bot_id"):  # a person's rich text only repeats their `text`
        blocks = [block for block in blocks if block.get("type") != "rich_text"]
    shown = _lines(map(_node, blocks))
    attached = map(_attachment, message.get("attachments") or ())
    return _lines(["" if text in shown else text, shown, *attached])


def files(message: Json) -> list[Json]:
    """The message's own files, and those of the messages that it forwards."""
    holders = [message, *(message.get("attachments") or ())]
    return [file for holder in holders for file in holder.get("files") or ()]


def unfurled(message: Json) -> list[str]:
    """The messages that this one already shows, as "channel:ts"."""
    quotes = filter(_is_quote, message.get("attachments") or ())
    return [f"{quote.get('channel_id')}:{quote.get('ts')}" for quote in quotes]


def _is_quote(attachment: Json) -> bool:
    return bool(attachment.get("is_msg_unfurl") or attachment.get("is_share"))


def _attachment(attachment: Json) -> str:
    if _is_quote(attachment):
        return _quote(attachment)
    title, url = attachment.get("title"), attachment.get("title_link")
    fields = attachment.get("fields") or ()
    parts = [
        attachment.get("pretext"),
        attachment.get("author_name"),
        f"{title} (<{url}>)" if title and url else title,
        content(attachment),
        *(f"{field.get('title', '')}: {field.get('value', '')}" for field in fields),
        attachment.get("footer"),
    ]
    return _lines(parts) or attachment.get("fallback", "")


def _quote(attachment: Json) -> str:
    originals = [each.get("message", {}) for each in attachment.get("message_blocks") or ()]
    blocks = [block for original in originals for block in original.get("blocks", ())]
    words = content({"blocks": blocks} | attachment)
    author = " ".join(escape(attachment.get("author_name") or "someone").split())
    quoted = [f"&gt; {line}" for line in words.splitlines()]
    return _lines([f"Quoted message from {author}:", *quoted])


def _node(node: Any) -> str:
    """A block, or anything inside one. An unknown kind gives whatever words it has."""
    match node:
        case {"type": "table", "rows": rows}:
            return "\n".join(f"| {' | '.join(map(_cell, row))} |" for row in rows)
        case {"type": "mrkdwn", "text": text}:
            return str(text)
        case {"type": "raw_number", "value": value}:
            return escape(str(node.get("text") or value))
        case {"type": "link" | "button", "url": url}:
            label = _node({"text": node.get("text")})
            return f"<{escape(url)}|{label}>" if label else f"<{escape(url)}>"
        case {"type": "user", "user_id": user}:
            return f"<@{user}>"
        case {"type": "channel", "channel_id": channel}:
            return f"<#{channel}>"
        case {"type": "usergroup", "usergroup_id": group}:
            return f"<!subteam^{group}>"
        case {"type": "broadcast", "range": who}:
            return f"<!{who}>"
        case {"type": "emoji", "name": name}:
            return f":{name}:"
        case {"type": "rich_text_list", "elements": entries}:
            return _lines(f"- {_node(entry)}" for entry in entries)
        case {"elements": elements}:
            return _BETWEEN_ELEMENTS.get(node.get("type"), "").join(map(_node, elements))
        case dict():
            keys = ("title", "text", "fields", "alt_text", "fallback", "accessory")
            return _lines(_node(node.get(key)) for key in keys)
        case list():
            return _lines(map(_node, node))
        case str():
            return escape(node)
    return ""


def _cell(cell: Json | None) -> str:
    return _BAR.sub(lambda found: found[1] or r"\|", " ".join(_node(cell).split()))


def _lines(parts: Iterable[str | None]) -> str:
    return "\n".join(filter(None, parts))
