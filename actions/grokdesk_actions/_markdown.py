"""Markdown that fetches nothing and runs nothing when someone opens it.

Viewers disagree on what is HTML (in a footnote, or nested very deep), so nothing is looked for:
whatever could open a tag or an image is escaped, unless it is plainly inside code, or is a
line break in a table's row.
"""

import re
from itertools import groupby

from markdown_it import MarkdownIt

_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")

LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)  # the only way to have one in a table's cell
MAX_CELL_REACH = 2_000  # how far from it the edge of its cell is looked for

# An escape is matched only to be stepped over, as are plain code spans and autolinks below.
_OPENERS = re.compile(r"\\.|(?P<opener><(?=[A-Za-z/!?])|!(?=\[))")
_PROSE = re.compile(
    rf"""
      (?<!\S) [*_("\[]* `[^`\n|]+` (?!`)
    | <https?://[^\s<>`|!\\]*>
    | {_OPENERS.pattern}
    # After an odd backtick, or a link that could swallow one, there is no telling what is code.
    | (?P<unclear> (?: ` | \]\[ | \]\( (?![^\s()`\\]*\)) ) (?s:.*) )
    """,
    re.VERBOSE,
)


def inert(markdown: str) -> str:
    """Turn raw HTML into text and images into links, leaving fenced and inline code as it is."""
    lines = re.split(r"\r\n?|\n", markdown)
    fenced = _fenced_lines(markdown)
    parts = []
    for is_code, numbers in groupby(range(len(lines)), fenced.__contains__):
        text = "\n".join(lines[number] for number in numbers)
        parts.append(text if is_code else _escape_prose(text))
    careful = "\n".join(parts)
    # Escaping can move a fence. Safety then comes before looks.
    return careful if _fenced_lines(careful) == fenced else _escape_all(markdown)


def literal(text: str) -> str:
    """Markdown that shows a line of plain text as it is, even in a table's cell."""
    return re.sub(r"[\\`*_~\[\]<|&#]", r"\\\g<0>", text)


def _fenced_lines(markdown: str) -> set[int]:
    fences = (token.map for token in _BLOCKS.parse(markdown) if token.type == "fence" and token.map)
    return {number for fence in fences for number in range(*fence)}


def _escape_prose(text: str) -> str:
    return "\n\n".join(_PROSE.sub(_escape, paragraph) for paragraph in text.split("\n\n"))


def _escape_all(text: str) -> str:
    return _OPENERS.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    if match.lastgroup == "unclear":
        return _escape_all(match[0])
    return f"\\{match[0]}" if match["opener"] and not _is_break_in_row(match) else match[0]


def _is_break_in_row(match: re.Match[str]) -> bool:
    """At the end of a line, a <br> could open an HTML block, in which no escape holds."""
    text, at = match.string, match.start()
    if not (tag := LINE_BREAK.match(text, at)):
        return False
    before = text[max(at - MAX_CELL_REACH, 0) : at].rpartition("\n")[2]
    after = re.split(r"[\r\n]", text[tag.end() : at + MAX_CELL_REACH], maxsplit=1)[0]
    return bool(after.strip()) and "|" in before + after
