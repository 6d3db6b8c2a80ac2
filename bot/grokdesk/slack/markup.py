"""Slack's message format: writes and reads mrkdwn, message links, blocks and attachments."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from html import escape as escape_html
from typing import Any
from urllib.parse import quote

from grokdesk.records import Json, ThreadRef, encodable

_TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_WEB_URL = re.compile(r"https?://\S", re.IGNORECASE)
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?://)?", re.IGNORECASE)
_USER = re.compile(r"<@([A-Z0-9]+)(?:\|[^<>]*)?>")
_CHANNEL = re.compile(r"<#([A-Z0-9]+)(?:\|[^<>]*)?>")

# Any other run of tag characters after a black flag could spell out a hidden message.
_REGIONAL_FLAGS = [
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
]
_KEYCAP = r"[0-9#*]\ufe0f\u20e3"
_FLAG_KEYCAP_OR_UNUSUAL = re.compile("|".join([*_REGIONAL_FLAGS, _KEYCAP, r"[^\t\n -~]"]))
_JOINERS = "\u200c\u200d"
_SELECTOR = re.compile(r"[\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u2065\u3164\uffa0\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}

MAX_PHRASE_TRIES = 20  # each takes as long as the phrase, which may occur at every character

_LINK = re.compile(r"https?://[^/\s<>]+/archives/([A-Z0-9]+)/p([0-9]+)([0-9]{6})(\?[^\s<>|]*)?")
_WORD = re.compile(r"\w")
_ROOT = re.compile(r"[?&;]thread_ts=([0-9]+\.[0-9]+)")

_BETWEEN_ELEMENTS = {"rich_text_section": "", "context": " ", "actions": " "}
_STYLE_MARKS = {"code": "`", "strike": "~"}  # those that change what the words mean
_SHOWN_KEYS = (
    *("title", "subtitle", "label", "caption", "text", "body", "description", "subtext", "fields"),
    *("status", "details", "output", "tasks", "sources", "alt_text", "fallback", "accessory"),
    *("element", "initial_value", "initial_option", "initial_options", "actions", "child_blocks"),
)
_BAR = re.compile(r"(<[^<>]*>)|\|")  # one inside a link does not end a cell


@dataclass(frozen=True)
class Link:
    """A link to a message, as Slack's "Copy link" writes it."""

    thread: ThreadRef  # which the message starts or is a reply in
    ts: str

    @property
    def id(self) -> str:
        return f"{self.thread.channel}:{self.ts}"


def escape(text: str) -> str:
    """Keep text from being read as a mention or a link."""
    return escape_html(encodable(text), quote=False)


def link(url: str, label: str) -> str:
    """A link to a web page. Any other kind of URL gives the label alone."""
    url = encodable(url).strip()
    if not _WEB_URL.match(url):
        return escape(label)
    target = escape(quote(url, safe="%/:?#[]@!$&'()*+,;="))
    label = escape(" ".join(label.split()))
    return f"<{target}|{label}>" if label else f"<{target}>"


def safe_name(name: str) -> str:
    """Remove brackets and line breaks from a name, so that it cannot forge a heading."""
    return re.sub(r"[\s\[\]<>]+", " ", name).strip()


def mentioned(text: str) -> tuple[set[str], set[str]]:
    """The ids of the users and of the channels that a message mentions."""
    return set(_USER.findall(text)), set(_CHANNEL.findall(text))


def plain(text: str, names: Mapping[str, str]) -> str:
    """A Slack message as the model should read it. `names` maps ids to names."""
    readable = _TOKEN.sub(lambda token: _readable(token[1], token[2] or "", names), text)
    return readable.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _readable(target: str, label: str, names: Mapping[str, str]) -> str:
    """One `<target|label>` in words, with its entities still escaped."""
    sigil, key = target[0], target[1:]
    if sigil in "@#":
        name = escape(names.get(key, "")) or label
        return f"{sigil}{name} (<{target}>)" if name else f"<{target}>"
    if sigil == "!":
        if key in ("here", "channel", "everyone", "group"):
            return f"@{key}"
        return label or f"<{target}>"
    scheme = _SCHEME.match(target)
    if not scheme:
        return f"<{target}|{label}>" if label else f"<{target}>"
    bare = target[scheme.end() :]
    if label and _is_auto_link(scheme[0].lower(), bare, label):
        return label
    if label and label.rstrip("/") not in (target.rstrip("/"), bare.rstrip("/")):
        return f"[{label}]({target})"
    return bare if scheme[0] == "mailto:" and not label else target


def _is_auto_link(scheme: str, bare: str, label: str) -> bool:
    """Whether Slack made the link, from a typed name such as `main.py`, an address or a number."""
    if scheme == "tel:":
        digits = re.sub(r"[\s().+-]", "", label)
        return digits.isdigit() and re.sub(r"\D", "", bare).endswith(digits)
    host, slash, path = label.partition("/")
    with suppress(UnicodeError):
        host = host.encode("idna").decode()
    spellings = {each.rstrip("/").lower() for each in (label, host + slash + path)}
    return scheme in ("http://", "mailto:") and bare.rstrip("/").lower() in spellings


def visible(text: str) -> str:
    """Spell out the characters that hide or reorder text, so an approver sees everything."""
    return _FLAG_KEYCAP_OR_UNUSUAL.sub(_spelled_out_if_hidden, text)


def _spelled_out_if_hidden(match: re.Match[str]) -> str:
    found = match[0]
    if len(found) > 1 or not _is_hidden(found):
        return found
    # One joiner or selector shapes the emoji or letter before it; a run of them can hide data.
    before = match.string[max(match.start() - 2, 0) : match.start()]
    if found in _JOINERS:
        before = before.removesuffix("\ufe0f")
    shapes = found in _JOINERS or _SELECTOR.match(found)
    if shapes and not before[-1:].isascii() and not _is_hidden(before[-1]):
        return found
    return f"\\u{ord(found):04x}" if ord(found) <= 0xFFFF else f"\\U{ord(found):08x}"


def _is_hidden(character: str) -> bool:
    return unicodedata.category(character) in _HIDDEN_CATEGORIES or bool(
        _SELECTOR.match(character) or _BLANK.match(character)
    )


def links_in(text: str) -> list[Link]:
    return [_parse_link(match) for match in _LINK.finditer(text)]


def linked_thread(link: str) -> ThreadRef | None:
    """The thread that a link points into, or None if it is not a link to a message."""
    match = _LINK.fullmatch(link.strip("<>").partition("|")[0])
    return _parse_link(match).thread if match else None


def _parse_link(match: re.Match[str]) -> Link:
    channel, seconds, fraction, query = match.groups("")
    ts, root = f"{seconds}.{fraction}", _ROOT.search(query)
    return Link(ThreadRef(channel, root[1] if root else ts), ts)


def content(message: Json) -> str:
    """All that a message shows, as mrkdwn. Its `text` field is often only a part of that."""
    text, blocks = message.get("text") or "", message.get("blocks") or []
    if text and not message.get("bot_id"):  # a person's rich text only repeats their `text`
        blocks = [block for block in blocks if block.get("type") != "rich_text"]
    shown = _lines(map(_node, blocks))
    attached = map(_attachment, message.get("attachments") or ())
    return _lines(["" if _has_phrase(shown, text) else text, shown, *attached])


def _has_phrase(text: str, phrase: str) -> bool:
    """Whether the phrase occurs as whole words. Compiling it as a pattern would be slow."""
    start = -1
    for _ in range(MAX_PHRASE_TRIES):
        if (start := text.find(phrase, start + 1)) < 0:
            break
        end = start + len(phrase)
        if not _WORD.search(text[max(start - 1, 0) : start] + text[end : end + 1]):
            return True
    return False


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
        case {"type": "feedback_buttons"}:
            return ""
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
