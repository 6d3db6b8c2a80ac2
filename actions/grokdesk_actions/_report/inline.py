"""Markdown's inline text as runs of plain text, for PDF and Word to set."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import bidirectional

from markdown_it.tree import SyntaxTreeNode

from .document import PARSER

MAX_URL_CHARACTERS = 2_000  # Word refuses a longer link, so it is shown as text


class Run(NamedTuple):
    text: str
    marks: tuple[str, ...] = ()  # any of strong, em, s and code
    url: str = ""


def runs(node: SyntaxTreeNode, marks: tuple[str, ...] = (), url: str = "") -> Iterator[Run]:
    match node.type:
        case "text" | "text_special":
            yield Run(re.sub(r"[^\S\xa0]", " ", node.content), marks, url)
        case "code_inline":
            yield Run(re.sub(r"\s", " ", node.content), (*marks, "code"), url)
        case "softbreak" | "hardbreak":
            yield Run(" " if node.type == "softbreak" else "\n", marks, url)
        case "link" | "image":
            target = str(node.attrs.get("href") or node.attrs.get("src", ""))
            if PARSER.validateLink(target):
                url = target if len(target) <= MAX_URL_CHARACTERS else ""
                if not (node.children and url):
                    yield Run(target, marks, url)
        case "paragraph" if node.parent and node.parent.type == "blockquote":
            marks = (*marks, "em")
        case "strong" | "em" | "s":
            marks = (*marks, node.type)
    for child in node.children:
        yield from runs(child, marks, url)


def plain(node: SyntaxTreeNode) -> str:
    return "".join(run.text for run in runs(node))


def code_lines(node: SyntaxTreeNode) -> list[str]:
    return node.content.expandtabs(4).splitlines() or [""]


def table_rows(table: SyntaxTreeNode) -> list[list[SyntaxTreeNode]]:
    return [row.children for section in table.children for row in section.children]


def alignment(cell: SyntaxTreeNode) -> str:
    """One of left, center and right, or "" if the table does not say."""
    return str(cell.attrs.get("style", "")).removeprefix("text-align:")


def is_right_to_left(text: str) -> bool:
    strong = (kind for kind in map(bidirectional, text) if kind in ("L", "R", "AL"))
    return next(strong, "L") != "L"
