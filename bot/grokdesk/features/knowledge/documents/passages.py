"""Cuts a document's text into passages, at its headings where it has them."""

import re
from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

from markdown_it import MarkdownIt

from grokdesk.features.knowledge.records import Passage

PASSAGE_CHARS = 1000
MAX_PASSAGE_CHARS = 1300  # a section that is a little over stays whole
MAX_HEADING_CHARS = 200
MAX_COLUMN_NAMES_CHARS = 400
SHEET = "Sheet: "  # begins the heading of a section whose first line names its columns

# Where a long section is cut, best first.
_BREAKS = [re.compile(each) for each in (r"\n\s*\n", r"\n", r"[.!?]\s|[\u3002\uff01\uff1f]", r"\s")]
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n((?:[ \t]*(?:#.*)?\n)*[\w-]+[ \t]*[:=].*\n(?:.*\n)*?)\1[ \t]*(?:\n|\Z)"
)
# A key, with the indented lines or list items that continue its value.
_ENTRY = re.compile(r"^([\w-]+)[ \t]*[:=](?:[ \t]*[>|][+-]?$)?(.*(?:\n[ \t-].*)*)", re.MULTILINE)
_DESCRIPTIVE = ("description", "summary", "tags", "keywords", "aliases")
_ANCHOR = re.compile(r"<a\s[^<>]*>\s*</a>|\{#[\w-]+\}")
_TABLE_HEAD = re.compile(r"^\|.*\n\|[ :|-]+$", re.MULTILINE)
_MARKDOWN = MarkdownIt().disable("inline")


class Section(NamedTuple):
    level: int  # 0 for the text before the first heading
    heading: str
    text: str


def without_front_matter(text: str) -> tuple[str, str, str]:
    """The title in a page's front matter, what else there describes it, and the page itself."""
    if not (found := _FRONT_MATTER.match(text)):
        return "", "", text
    entries = {key.lower(): _one_line(value) for key, value in _ENTRY.findall(found[2])}
    title = entries.get("title", "")
    if len(title) > 1 and title[0] == title[-1] and title[0] in "'\"":
        title = title[1:-1]
    about = "\n".join(f"{key}: {entries[key]}" for key in _DESCRIPTIVE if entries.get(key))
    return title, about, text[found.end() :]


def sections(markdown: str) -> list[Section]:
    lines, tokens = markdown.split("\n"), _MARKDOWN.parse(markdown)
    found, level, heading, start = [], 0, "", 0
    for at, token in enumerate(tokens):
        if token.type != "heading_open" or token.level or not token.map:
            continue
        words = _one_line(_ANCHOR.sub("", tokens[at + 1].content))
        if len(words) <= MAX_HEADING_CHARS:  # a longer one is a paragraph above a ruled line
            found.append(Section(level, heading, "\n".join(lines[start : token.map[0]]).strip()))
            level, heading, start = int(token.tag[1]), words, token.map[1]
    found.append(Section(level, heading, "\n".join(lines[start:]).strip()))
    return [each for each in found if each.heading or each.text]


def passages(title: str, parts: list[Section]) -> list[Passage]:
    """Each passage's heading is the trail of those above it, less the document's title."""
    found: list[Passage] = []
    trail: list[Section] = []
    for at, part in enumerate(parts):
        trail = [*(each for each in trail if 0 < each.level < part.level), part]
        heading = " > ".join(each.heading for each in trail if each.heading not in ("", title))
        found += (Passage(heading, piece) for piece in _with_column_names(part))
        is_parent = at + 1 < len(parts) and parts[at + 1].level > part.level
        if not (part.text or is_parent):
            found.append(Passage(heading, part.heading))
    return found


def cut(text: str) -> Iterator[str]:
    """Pieces of about equal size, none over MAX_PASSAGE_CHARS. Only white space is lost."""
    start = 0
    while (left := len(text) - start) > 0:
        end = len(text)
        if left > MAX_PASSAGE_CHARS:
            end = _break_near(text, start, left // ceil(left / PASSAGE_CHARS))
        if piece := text[start:end].strip():
            yield piece
        start = end


def _with_column_names(part: Section) -> Iterator[str]:
    """A section's pieces. One that begins inside a table or a sheet repeats its first row."""
    is_sheet, names = part.heading.startswith(SHEET), ""
    for piece in cut(part.text):
        is_inside = is_sheet or (piece.startswith("|") and not _TABLE_HEAD.match(piece))
        is_repeated = is_inside and 0 < len(names) <= MAX_COLUMN_NAMES_CHARS
        yield f"{names}\n{piece}" if is_repeated else piece
        heads = [part.text.partition("\n")[0]] if is_sheet else _TABLE_HEAD.findall(piece)
        names = heads[-1] if heads else names


def _break_near(text: str, start: int, size: int) -> int:
    for pattern in _BREAKS:
        breaks = pattern.finditer(text, start + size // 2, start + MAX_PASSAGE_CHARS)
        if ends := [each.end() for each in breaks]:
            return min(ends, key=lambda end: abs(end - start - size))
    return start + size


def _one_line(text: str) -> str:
    return " ".join(text.split())
