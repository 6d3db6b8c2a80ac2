"""Markdown's inline text as runs of plain text for report.typ, with long words made breakable."""

import re
from collections.abc import Iterator
from typing import Any
from unicodedata import bidirectional

from markdown_it.tree import SyntaxTreeNode
from rich.cells import cell_len, chop_cells

from .document import PARSER

Json = dict[str, Any]

MAX_URL_CHARACTERS = 8_000  # Typst refuses a longer link, so it is shown as text
# Typst finds its own breaks in scripts that have no spaces, from Thai to Japanese.
WORD = re.compile(r"[^ \n\u0e00-\u109f\u1780-\u17ff\u2e80-\U0010ffff]+")


def prose(text: SyntaxTreeNode | str, size: float, room: float, side: str = "start") -> Json:
    """One paragraph, heading or cell, in type of this size, to fit so many points of width."""
    parts = [(text, (), "")] if isinstance(text, str) else list(_parts(text, (), ""))
    runs = [
        {"pieces": _pieces(words, size, room), "marks": marks, "url": url}
        for words, marks, url in parts
        if words
    ]
    rtl = is_right_to_left("".join(words for words, _, _ in parts))
    return {"runs": runs, "size": size, "side": side, "rtl": rtl}


def plain(node: SyntaxTreeNode) -> str:
    return "".join(words for words, _, _ in _parts(node, (), ""))


def width(text: str, size: float) -> float:
    """A generous estimate, in points."""
    broad = sum(letter.isupper() or letter in "mw@%шщжюмы—" for letter in text)
    return size * (0.62 * cell_len(text) + 0.36 * broad)


def is_right_to_left(text: str) -> bool:
    strong = (kind for kind in map(bidirectional, text) if kind in ("L", "R", "AL"))
    return next(strong, "L") != "L"


def _parts(
    node: SyntaxTreeNode, marks: tuple[str, ...], url: str
) -> Iterator[tuple[str, tuple[str, ...], str]]:
    match node.type:
        case "text" | "text_special":
            yield re.sub(r"[^\S\xa0]", " ", node.content), marks, url
        case "code_inline":
            yield node.content, (*marks, "code"), url
        case "softbreak" | "hardbreak":
            yield " " if node.type == "softbreak" else "\n", marks, url
        case "link" | "image":
            target = str(node.attrs.get("href") or node.attrs.get("src", ""))
            if PARSER.validateLink(target):
                url = target if len(target) <= MAX_URL_CHARACTERS else ""
                if not (node.children and url):
                    yield target, marks, url
        case "paragraph" if node.parent and node.parent.type == "blockquote":
            marks = (*marks, "em")
        case "strong" | "em" | "s":
            marks = (*marks, node.type)
    for child in node.children:
        yield from _parts(child, marks, url)


def _pieces(text: str, size: float, room: float) -> list[str]:
    """Cut the text only inside words that are wider than a line, which Typst would not break."""
    pieces, start = [], 0
    for word in WORD.finditer(text):
        if width(word[0], size) > room:
            pieces += [text[start : word.start()], *chop_cells(word[0], max(int(room / size), 2))]
            start = word.end()
    return [*pieces, text[start:]]
