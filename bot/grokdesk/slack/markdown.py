"""Prepares Markdown for Slack: escapes pings, and splits it into messages that each render alone.

Sizes are in UTF-8 bytes.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token

from grokdesk.records import encodable

_OPENINGS = ("<!channel", "<!here", "<!everyone", "<!group", "<!subteam")
_PING = re.compile("|".join(_OPENINGS), re.IGNORECASE)
_PREFIXES = [opening[:end] for opening in _OPENINGS for end in range(1, len(opening))]
_UNFINISHED_PING = re.compile(rf"(?:{'|'.join(_PREFIXES)})\Z", re.IGNORECASE)


MAX_MESSAGE_BYTES = 9000
_CLOSING_BYTES = 200  # left free while streaming, so that a fence can still be closed

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_CONTAINERS = re.compile(r"(?:[ \t>]|[-+*][ \t]|\d{1,9}[.)][ \t])*")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_LINK = re.compile(r"!?\[[^\[\]\n]*\]\([^\[\n]*?\)|<[^<>\n]*>|https?://\S+")
# Cutting inline code would bring a link in it to life.
_CODE_OR_ESCAPE = re.compile(r"\\[\\`]|(`++)(?:.*?(?<!`)\1(?!`))?")
# Best first. An indented line needs the list above it; a stray marker would open a fence.
_BREAKS = [
    re.compile(pattern)
    for pattern in (
        r"\n\r?\n(?![ \t])",
        r"\n(?![ \t])",
        r"\n",
        r"(?<![`~])[ \t](?! {0,3}(?:```|~~~))",
        r"[^`~\r](?! {0,3}(?:```|~~~))",
    )
]


def escape_pings(text: str) -> str:
    """Stop `<!channel>` and the like from notifying, with a zero-width space after the `<`."""
    return _PING.sub(lambda ping: "<\u200b" + ping[0][1:], encodable(text))


class PingEscaper:
    """`escape_pings` for a stream, in which a ping may be spread over several chunks."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, chunk: str) -> str:
        """Return what is safe to show, holding back what could still become a ping."""
        text = self._held + chunk
        unfinished = _UNFINISHED_PING.search(text)
        self._held = unfinished[0] if unfinished else ""
        return escape_pings(text.removesuffix(self._held))

    def flush(self) -> str:
        """Return what was held back. Call it only when the text is complete."""
        held, self._held = self._held, ""
        return held


@dataclass(frozen=True)
class _Block:
    """A code fence or a table, by its offsets in the text."""

    start: int
    body_start: int
    body_end: int
    end: int
    opening: str  # the fence's first line, or the table's header
    indent: str  # keeps a line inside the enclosing lists and quotes
    marker: str  # empty for a table


def size(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


def cut(text: str, limit: int = MAX_MESSAGE_BYTES, *, keep: int = 0) -> tuple[str, str]:
    """Return a message of at most `limit` bytes that includes `text[:keep]`, and the rest."""
    room = _characters_in(text, limit)
    if room == len(text):
        return text, ""
    blocks = list(_blocks(text[: 2 * room + _CLOSING_BYTES], limit))
    at = _best_break(text, blocks, limit, keep)
    block = _block_at(blocks, at)
    return text[:at] + _closing(text, at, block), _remainder(text, at, block, limit)


def closed_at(text: str, at: int) -> str:
    """Return `text[:at]` with any open code fence closed. `carry_over` gives the rest."""
    return text[:at] + _closing(text, at, _block_at(list(_blocks(text, MAX_MESSAGE_BYTES)), at))


def carry_over(text: str, at: int) -> str:
    """Return `text[at:]`, reopening the code fence or table that it starts in."""
    block = _block_at(list(_blocks(text, MAX_MESSAGE_BYTES)), at)
    return _remainder(text, at, block, MAX_MESSAGE_BYTES)


def streamable(text: str, limit: int = MAX_MESSAGE_BYTES) -> int:
    """How many characters can be shown now while leaving `cut` a good place to cut."""
    max_bytes = max(limit - _CLOSING_BYTES, 0)
    freely = _characters_in(text, min(limit * 2 // 3, max_bytes))
    at = max(freely, text.rfind("\n", freely, _characters_in(text, max_bytes)) + 1)
    spans = _CODE_OR_ESCAPE.finditer(text, text.rfind("\n", 0, at) + 1, at + limit)
    return next((span.start() for span in spans if span.start() < at < span.end()), at)


def split(text: str, limit: int = MAX_MESSAGE_BYTES) -> list[str]:
    """Split Markdown into messages, none of them blank."""
    parts, pending, read = [], "", 0
    while pending or read < len(text):
        # `cut` copies its tail, so it gets only as much as it can look at.
        more = text[read : read + max(2 * limit + _CLOSING_BYTES - len(pending), 0)]
        read += len(more)
        head, pending = cut(pending + more, limit)
        parts.append(head)
    return [part for part in parts if part.strip()]


def slices(text: str, limit: int) -> list[str]:
    """Split literal text into pieces that add up to it exactly, at line ends where possible."""
    pieces, start = [], 0
    while start < len(text):
        piece = text[start : start + limit]
        piece = piece[: _at_least_one_character(piece, limit)]
        if start + len(piece) < len(text):
            piece = piece[: piece.rfind("\n") + 1] or piece
        pieces.append(piece)
        start += len(piece)
    return pieces


def block_count(text: str) -> int:
    """The number of paragraphs, headings, lists and the like."""
    return sum(token.level == 0 and token.nesting >= 0 for token in _PARSER.parse(text))


def split_at_tables(text: str) -> list[tuple[str, bool]]:
    """Split text into non-blank pieces, each paired with whether it is a table."""
    lines, pieces, done = _LINE.findall(text), [], 0
    for token in _PARSER.parse(text):
        if token.type == "table_open" and token.map:
            first, last = token.map
            rows = [lines[first], *lines[first + 2 : last]]  # without the rule under the header
            pieces += [("".join(lines[done:first]), False), ("".join(rows), True)]
            done = last
    pieces.append(("".join(lines[done:]), False))
    return [piece for piece in pieces if piece[0].strip()]


def _characters_in(text: str, limit: int) -> int:
    """How many leading characters fit in `limit` bytes."""
    # A lone surrogate is counted as the three bytes of the U+FFFD that replaces it.
    return len(encodable(text[:limit]).encode()[:limit].decode(errors="ignore"))


def _at_least_one_character(text: str, limit: int) -> int:
    if limit < 4:
        raise ValueError(f"A limit of {limit} bytes is too small: one character can take 4.")
    return _characters_in(text, limit)


def _best_break(text: str, blocks: list[_Block], limit: int, keep: int) -> int:
    last = _at_least_one_character(text, limit)
    first = max(keep, _characters_in(text, limit // 2), 1)
    nearby = text[: 2 * last]
    in_code = _inside(_CODE_OR_ESCAPE, nearby)
    unbreakable = in_code | _inside(_LINK, nearby)
    for block in blocks:
        unbreakable.update(_within(block.start, block.body_start + 1))
        if block.body_end < block.end:
            unbreakable.update(range(block.body_end - 1, block.end))

    def fits(at: int) -> bool:
        return size(text[:at] + _closing(text, at, _block_at(blocks, at))) <= limit

    for pattern in _BREAKS:
        breaks = [found.end() for found in pattern.finditer(nearby, max(first - 3, 0), last + 6)]
        for at in reversed(breaks):
            if first <= at <= last and at not in unbreakable and fits(at):
                return at
    anywhere = sorted(range(last, first, -1), key=in_code.__contains__)
    return next(filter(fits, anywhere), first)


def _inside(pattern: re.Pattern[str], text: str) -> set[int]:
    return {at for span in pattern.finditer(text) for at in _within(*span.span())}


def _within(start: int, end: int) -> range:
    return range(start + 1, end)


def _block_at(blocks: list[_Block], at: int) -> _Block | None:
    return next((block for block in blocks if block.start <= at < block.end), None)


def _closing(text: str, at: int, block: _Block | None) -> str:
    if not block or not block.marker or at < block.body_start:
        return ""
    return ("" if text[at - 1] in "\r\n" else "\n") + block.indent + block.marker


def _remainder(text: str, at: int, block: _Block | None, limit: int) -> str:
    """Return `text[at:]`, prefixed with whatever reopens its block."""
    if not block:
        return text[at:]
    if at < block.body_start:
        # Part of an opening means nothing alone, so it is given whole, unless it is huge.
        if size(text[block.start : block.body_start]) <= limit // 4:
            return block.opening + text[block.body_start :]
        return text[at:] if at == block.start else block.opening + text[at:]
    line_start = max(text.rfind("\n", 0, at), text.rfind("\r", 0, at)) + 1
    shown, lead = text[line_start:at], ""
    line = _LINE.match(text, at)
    unshown = line[0] if line else ""
    if shown and unshown.endswith("\n") and not unshown.strip("\r\n" if block.marker else "| \r\n"):
        at += len(unshown)
    elif len(shown) <= len(block.indent):
        lead = shown
    elif block.marker:
        lead = block.indent
    else:  # empty cells keep the rest of the row in its columns
        borders = len(_CELL_BORDER.findall(shown.removeprefix(block.indent).lstrip(" ")[1:]))
        lead = block.indent + "|" * min(borders + 1, limit // 16)
    if at >= block.body_end:
        return text[block.end :]
    return block.opening + lead + text[at:]


def _blocks(text: str, limit: int) -> Iterator[_Block]:
    """The fences and tables that can be reopened without crowding out a message's content."""
    lines = _LINE.findall(text)
    offsets = list(accumulate(map(len, lines), initial=0))
    items: list[str] = []  # the first line of each enclosing list item
    for token in _PARSER.parse(text):
        first, last = token.map or (0, 0)
        if token.type == "list_item_open":
            items.append(lines[first])
        elif token.type == "list_item_close":
            items.pop()
        elif token.type in ("fence", "table_open"):
            prefix = _containers(lines[first])
            indent = re.sub(r"[^\t>]", " ", prefix)
            body = first + (1 if token.markup else 2)
            lead = _standalone(prefix, items)
            opening = lead + "".join(lines[first:body])[len(prefix) :]
            body_end = end = offsets[last]
            if token.markup:
                if size(opening) > limit // 4:
                    opening = f"{lead}{token.markup}\n"
                if _is_closed(token, lines[body:last]):
                    body_end = offsets[last - 1]
                elif end == len(text):  # more of its code may be on the way
                    body_end = end = end + 1
            closing_room = min(limit // 8, _CLOSING_BYTES)
            if size(opening) <= limit // 4 and len(indent + token.markup) < closing_room:
                start, body_start = offsets[first], offsets[body]
                yield _Block(start, body_start, body_end, end, opening, indent, token.markup)


def _is_closed(fence: Token, lines: list[str]) -> bool:
    return len(lines) > len(_LINE.findall(fence.content)) and fence.markup in lines[-1]


def _containers(line: str) -> str:
    """The indentation, quote marks and list markers that start a line."""
    return next(_CONTAINERS.finditer(line))[0]


def _standalone(prefix: str, items: list[str]) -> str:
    """`prefix`, with its list markers put back where the bare indentation would mean code."""
    if "    " not in prefix:
        return prefix
    columns = list(prefix)
    for item in items:
        markers = _containers(item)[: len(prefix)]
        for column, character in enumerate(markers):
            if character != " ":
                columns[column] = character
    return "".join(columns)
