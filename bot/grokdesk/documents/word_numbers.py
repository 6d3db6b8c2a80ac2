"""Writes out the numbers of a Word document's clauses, such as 7.2 and (b).

Word stores only the rules for them, and mammoth would count every list from 1.
"""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring
from zipfile import ZipFile

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from grokdesk.documents.html import as_markdown

BODY, NUMBERING, STYLES = "word/document.xml", "word/numbering.xml", "word/styles.xml"
MARK = "\ufdd0"  # before each number. Unicode keeps it for a program's own use.
MAX_SPELLED = 4_000  # in letters or Roman numerals
MAX_PATTERN_CHARACTERS = 100
MAX_STYLE_DEPTH = 10

_TRACKED_AS_GONE = ("{*}pPr/{*}rPr/{*}del", "{*}pPr/{*}rPr/{*}moveFrom")
_ROMAN = [
    *[(1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")],
    *[(40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")],
]


class _Level(NamedTuple):
    start: int = 1
    kind: str = "decimal"
    pattern: str = ""  # such as "%1.%2"
    all_decimal: bool = False
    restarted_by: int = 9  # it restarts after only this many of the top levels


def with_numbers(file: BinaryIO) -> BinaryIO:
    """The document, with each numbered paragraph's number as its first text."""
    with ZipFile(file) as archive:
        if not {BODY, NUMBERING, STYLES} <= set(archive.namelist()):
            return file
        counter = _Counter(fromstring(archive.read(NUMBERING)), fromstring(archive.read(STYLES)))
        body, is_changed = fromstring(archive.read(BODY)), False
        for paragraph in list(_paragraphs(body)):
            if (label := counter.next(paragraph)) and any(paragraph.itertext()):
                w = paragraph.tag.removesuffix("p")
                paragraph.insert(1, run := Element(f"{w}r"))  # after the paragraph's properties
                SubElement(run, f"{w}t").text = f"{MARK}{label} "
                is_changed = True
        if not is_changed:
            return file
        with ZipFile(numbered := io.BytesIO(), "w") as copy:
            for part in archive.namelist():
                copy.writestr(part, tostring(body) if part == BODY else archive.read(part))
    return numbered


def numbered_markdown(page: BeautifulSoup) -> str:
    """The Markdown for what mammoth made of `with_numbers`."""
    return as_markdown(page, _OwnNumbers).replace(MARK, "")


class _OwnNumbers(MarkdownConverter):
    """Leaves out the bullet or number of a list item that starts with its own."""

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        item: str = super().convert_li(el, text, parent_tags)  # type: ignore[misc]
        return item[item.index(MARK) :] if text.lstrip().startswith(MARK) else item


def _paragraphs(parent: Element) -> Iterator[Element]:
    for child in parent:
        if child.tag.endswith("}p") and all(child.find(path) is None for path in _TRACKED_AS_GONE):
            yield child
        if not child.tag.endswith("}Choice"):  # its Fallback has the same text
            yield from _paragraphs(child)


class _Counter:
    def __init__(self, numbering: Element, styles: Element) -> None:
        self._styles = {_get(it, ".", "styleId"): it for it in styles.iterfind("{*}style")}
        self._lists = {_get(it, ".", "numId"): it for it in numbering.iterfind("{*}num")}
        rules = numbering.findall("{*}abstractNum")
        named = {name: it for it in rules if (name := _get(it, "{*}styleLink"))}
        self._rules = {
            _get(it, ".", "abstractNumId"): named.get(_get(it, "{*}numStyleLink"), it)
            for it in rules
        }
        # Lists with the same rules share one count, by level, unless one restarts it.
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)
        self._levels: dict[str, dict[int, _Level]] = {}
        self._begun: set[tuple[str, int]] = set()

    def next(self, paragraph: Element) -> str:
        """Count a paragraph, and give its number, or "" if it has none."""
        key, depth = self._place(paragraph)
        if (own := self._lists.get(key)) is None:
            return ""
        if (rules := self._rules.get(_get(own, "{*}abstractNumId"))) is None:
            return ""
        if key not in self._levels:
            self._levels[key] = _levels(rules, own)
        levels, counts = self._levels[key], self._counts[rules]
        if (level := levels.get(depth)) is None:
            return ""
        if (key, depth) not in self._begun and depth in _restarts(own):
            counts.pop(depth, None)
        self._begun.add((key, depth))
        counts[depth] = counts.get(depth, level.start - 1) + 1
        for deeper in [each for each in counts if each > depth]:
            if depth < levels.get(deeper, _Level()).restarted_by:
                del counts[deeper]

        def number(found: re.Match[str]) -> str:
            other = levels.get(at := int(found[1]) - 1, _Level())
            count = counts.setdefault(at, other.start) if at <= depth else other.start
            return _spelled(count, "decimal" if level.all_decimal else other.kind)

        return "" if level.kind == "bullet" else re.sub(r"%([1-9])", number, level.pattern).strip()

    def _place(self, paragraph: Element) -> tuple[str, int]:
        """A paragraph's list and level, which its style may give."""
        key = depth = ""
        holder, style = paragraph, _get(paragraph, "{*}pPr/{*}pStyle")
        for _ in range(MAX_STYLE_DEPTH):
            key = key or _get(holder, "{*}pPr/{*}numPr/{*}numId")
            depth = depth or _get(holder, "{*}pPr/{*}numPr/{*}ilvl")
            if style not in self._styles:
                break
            holder = self._styles[style]
            style = _get(holder, "{*}basedOn")
        return key, _whole(depth)


def _levels(rules: Element, own: Element) -> dict[int, _Level]:
    levels = {
        _whole(_get(it, ".", "ilvl")): _Level(
            _whole(_get(it, "{*}start")),
            _get(it, ".//{*}numFmt"),
            _get(it, "{*}lvlText")[:MAX_PATTERN_CHARACTERS],
            it.find("{*}isLgl") is not None,
            _whole(_get(it, "{*}lvlRestart") or "9"),
        )
        for it in (*rules.iterfind("{*}lvl"), *own.iterfind("{*}lvlOverride/{*}lvl"))
    }
    starts = _restarts(own)
    return {at: it._replace(start=starts.get(at, it.start)) for at, it in levels.items()}


def _restarts(own: Element) -> dict[int, int]:
    return {
        _whole(_get(it, ".", "ilvl")): _whole(start)
        for it in own.iterfind("{*}lvlOverride")
        if (start := _get(it, "{*}startOverride"))
    }


def _spelled(count: int, kind: str) -> str:
    if kind == "none":
        return ""
    if not (kind.endswith(("Letter", "Roman")) and 0 < count < MAX_SPELLED):
        return str(count).zfill(2 if kind == "decimalZero" else 1)
    text = ""
    if kind.endswith("Letter"):
        laps, place = divmod(count - 1, 26)
        text = chr(ord("a") + place) * (laps + 1)
    else:
        for size, letters in _ROMAN:
            times, count = divmod(count, size)
            text += letters * times
    return text.upper() if kind.startswith("upper") else text


def _get(parent: Element, path: str, attribute: str = "val") -> str:
    if (node := parent.find(path)) is None:
        return ""
    return node.get(node.tag[: node.tag.find("}") + 1] + attribute, "")


def _whole(text: str) -> int:
    return int(text) if text.isdecimal() else 0
