"""All that a message shows, in Slack's own markup. Its `text` is often only a part of that."""

import json
import re
from collections.abc import Iterable
from typing import Any

from grokdesk.records import Json
from grokdesk.slack.markup import escape

_BETWEEN_ELEMENTS = {"rich_text_section": "", "context": " ", "actions": " "}
_STYLE_MARKS = {"code": "`", "strike": "~"}  # those that change what the words mean
_SHOWN_KEYS = (
    *("title", "subtitle", "label", "caption", "text", "body", "description", "subtext", "fields"),
    *("status", "details", "output", "tasks", "sources", "alt_text", "fallback", "accessory"),
    *("element", "initial_value", "initial_option", "initial_options", "actions", "child_blocks"),
)
_BAR = re.compile(r"(<[^<>]*>)|\|")  # one inside a link does not end a cell


def content(message: Json) -> str:
    text, blocks = message.get("text") or "", message.get("blocks") or []
    if text and not message.get("bot_id"):  # a person's rich text only repeats their `text`
        blocks = [block for block in blocks if block.get("type") != "rich_text"]
    shown = _lines(map(_node, blocks))
    attached = map(_attachment, message.get("attachments") or ())
    is_repeated = text in shown and re.search(rf"(?<!\w){re.escape(text)}(?!\w)", shown)
    return _lines(["" if is_repeated else text, shown, *attached])


def without_previews(message: Json) -> Json:
    """The message as its author made it, before Slack added previews of its links."""
    attachments = message.get("attachments") or ()
    return message | {"attachments": [each for each in attachments if not _is_preview(each)]}


def is_reworded(before: Json, after: Json) -> bool:
    """Whether a change touched the words or files, and did not just add or remove a preview."""
    old, new = without_previews(before), without_previews(after)
    old_quotes, new_quotes = _quotes(before), _quotes(after)
    return (
        content(old) != content(new)
        or _file_ids(old) != _file_ids(new)
        or any(new_quotes.get(quoted, words) != words for quoted, words in old_quotes.items())
    )


def files(message: Json) -> list[Json]:
    """The message's own files, and those of the messages that it forwards."""
    holders = [message, *(message.get("attachments") or ())]
    return [file for holder in holders for file in holder.get("files") or ()]


def unfurled(message: Json) -> list[str]:
    """The messages that this one already shows, as "channel:ts"."""
    return list(_quotes(message))


def _quotes(message: Json) -> dict[str, str]:
    quotes = filter(_is_quote, message.get("attachments") or ())
    return {f"{quote.get('channel_id')}:{quote.get('ts')}": _quote(quote) for quote in quotes}


def _file_ids(message: Json) -> set[str | None]:
    return {file.get("id") for file in files(message) if file.get("mode") != "tombstone"}


def _is_preview(attachment: Json) -> bool:
    marks = ("from_url", "original_url", "app_unfurl_url", "is_app_unfurl", "is_msg_unfurl")
    return any(map(attachment.get, marks)) and not attachment.get("is_share")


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
        _node(attachment.get("actions")),
    ]
    image = attachment.get("image_url")
    words = _lines(parts) or attachment.get("fallback")
    return _lines([words, image and f"[Image, not seen: <{image}>]", attachment.get("footer")])


def _quote(attachment: Json) -> str:
    originals = [each.get("message", {}) for each in attachment.get("message_blocks") or ()]
    blocks = [block for original in originals for block in original.get("blocks", ())]
    nested = [each for original in originals for each in original.get("attachments", ())]
    words = content({"blocks": blocks, "attachments": nested} | attachment)
    author = " ".join(escape(attachment.get("author_name") or "someone").split())
    quoted = [f"&gt; {line}" for line in words.splitlines()]
    return _lines([f"Quoted message from {author}:", *quoted])


def _node(node: Any) -> str:
    """A block, or anything inside one. An unknown kind gives whatever words it has."""
    match node:
        case {"type": "table" | "data_table", "rows": rows}:
            lines = (f"| {' | '.join(map(_cell, row))} |" for row in rows)
            return _lines([_node(node.get("caption")), *lines])
        case {"type": "data_visualization", "chart": chart}:
            return _lines([_node(node.get("title")), escape(json.dumps(chart, ensure_ascii=False))])
        case {"type": "image"}:
            return f"[Image, not seen: {_node([node.get('title'), node.get('alt_text')])}]"
        case {"type": "text", "text": text, "style": dict(style)}:
            marks = "".join(mark for name, mark in _STYLE_MARKS.items() if style.get(name))
            return f"{marks}{escape(text)}{marks[::-1]}"
        case {"type": "date", "timestamp": seconds} if not node.get("fallback"):
            return f"<!date^{seconds}^{escape(node.get('format', ''))}>"
        case {"type": "color", "value": value}:
            return escape(value)
        case {"type": "mrkdwn", "text": text}:
            return str(text)
        case {"type": "raw_number", "value": value}:
            return escape(str(node.get("text") or value))
        case {"url": str(url)} | {"title_url": str(url)} if url:
            words = {key: node.get(key) for key in ("title", "text", "description")}
            target, label = escape(url).replace("|", "%7C"), _node(words)
            if "<" in label:  # links do not nest
                return f"{label} (<{target}>)"
            return f"<{target}|{label}>" if label else f"<{target}>"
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
            indent, is_ordered = "  " * node.get("indent", 0), node.get("style") == "ordered"
            return _lines(
                f"{indent}{f'{number}.' if is_ordered else '-'} {_node(entry)}"
                for number, entry in enumerate(entries, node.get("offset", 0) + 1)
            )
        case {"type": "rich_text_quote", "elements": elements}:
            return _lines(f"&gt; {line}" for line in "".join(map(_node, elements)).splitlines())
        case {"type": "rich_text_preformatted", "elements": elements}:
            return f"```{''.join(map(_node, elements))}```"
        case {"type": "checkboxes" | "radio_buttons", "options": options}:
            chosen = [*node.get("initial_options", ()), node.get("initial_option")]
            return _lines(f"[{'x' if each in chosen else ' '}] {_node(each)}" for each in options)
        case {"elements": elements}:
            between = _BETWEEN_ELEMENTS.get(node.get("type"), "\n")
            return _lines([_node(node.get("title")), between.join(map(_node, elements))])
        case dict():
            return _lines(_node(node.get(key)) for key in _SHOWN_KEYS)
        case list():
            return _lines(map(_node, node))
        case str() | int() | float():
            return escape(str(node))
    return ""


def _cell(cell: Json | None) -> str:
    return _BAR.sub(lambda found: found[1] or r"\|", " ".join(_node(cell).split()))


def _lines(parts: Iterable[str | None]) -> str:
    return "\n".join(filter(None, parts))
