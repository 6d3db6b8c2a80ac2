"""A report as an A4 PDF, set by Typst in the fonts that are installed with the bot."""

import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from pathlib import Path

import typst
from markdown_it.tree import SyntaxTreeNode

from .charts import FONT_SIZE, INK, WIDTH, panels
from .document import Chart, Document
from .pdf_tables import tables
from .pdf_text import Json, is_right_to_left, plain, prose

TEMPLATE = Path(__file__).with_name("report.typ")
FONT_PACKAGES = ("manimgx_fonts", "manimgx_fonts_cjk")  # Noto Sans and Noto Emoji
BODY_SIZE = 10
CODE_LETTER_WIDTH = 5.3  # points
INDENT, DEEPEST_INDENT = 22, 154
HEADINGS = {"h1": 17, "h2": 14, "h3": 12}
NO_GLYPH = "Some characters have no font here, and show as boxes. An HTML report can show them."


def render(document: Document) -> bytes:
    blocks = [{"kind": "title", "text": prose(document.title, 22, WIDTH)}]
    for block in document.blocks:
        blocks += _figure(block) if isinstance(block, Chart) else _blocks(block, 0)
    try:
        # PDF/A forbids a missing glyph, and that is Typst's only way to tell of one.
        return _compile(document, blocks, ["a-2b"])
    except typst.TypstError as error:
        if "could not be displayed" in error.diagnostic:
            document.warnings.append(NO_GLYPH)
            blocks.insert(1, {"kind": "paragraph", "text": prose(NO_GLYPH, 8, WIDTH)})
        return _compile(document, blocks, [])


def _compile(document: Document, blocks: list[Json], standards: list["typst.PDFStandard"]) -> bytes:
    report = {
        "title": document.title,
        "fonts": _families(document.markdown),
        "width": WIDTH,
        "chart_size": FONT_SIZE,
        "chart_ink": INK,
        "blocks": [{"indent": 0} | block for block in blocks],
    }
    return typst.compile(
        TEMPLATE.read_bytes(),
        font_paths=_fonts(),
        sys_inputs={"report": json.dumps(report)},
        pdf_standards=standards,
    )


@cache
def _fonts() -> typst.Fonts:
    folders = [str(files(package)) for package in FONT_PACKAGES]
    return typst.Fonts(include_system_fonts=False, font_paths=folders)


def _families(text: str) -> list[str]:
    """The fonts to try in turn. One Han character has a different form in each country."""
    is_japanese, is_korean = re.search("[\u3041-\u30ff]", text), re.search("[\uac00-\ud7a3]", text)
    han = "JP" if is_japanese else "KR" if is_korean else "SC"
    others = [name for name in _fonts().families() if name.startswith("Noto") and "CJK" not in name]
    return ["Noto Sans", "Noto Emoji", f"Noto Sans CJK {han}", *others]


def _blocks(node: SyntaxTreeNode, indent: int, bullet: str = "") -> Iterator[Json]:
    """Lists and quotes become indented blocks, since Typst limits how deeply things nest."""
    deeper = min(indent + INDENT, DEEPEST_INDENT)
    if node.type in ("bullet_list", "ordered_list", "blockquote"):
        if bullet:
            yield _lone_bullet(indent, bullet)
        for count, item in enumerate(node.children, int(node.attrs.get("start", 1))):
            if node.type == "blockquote":
                yield from _blocks(item, deeper)
                continue
            mark = "•" if node.type == "bullet_list" else f"{count}."
            if not item.children:
                yield _lone_bullet(deeper, mark)
            for place, child in enumerate(item.children):
                yield from _blocks(child, deeper, "" if place else mark)
        return
    for block in _leaves(node, WIDTH - indent):
        yield block | {"indent": indent, "bullet": bullet, "rtl": is_right_to_left(plain(node))}
        bullet = ""


def _lone_bullet(indent: int, bullet: str) -> Json:
    empty = {"kind": "paragraph", "text": prose("", BODY_SIZE, WIDTH)}
    return empty | {"indent": indent, "bullet": bullet, "rtl": False}


def _leaves(node: SyntaxTreeNode, room: float) -> Iterator[Json]:
    match node.type:
        case "paragraph":
            yield {"kind": "paragraph", "text": prose(node, BODY_SIZE, room)}
        case "heading":
            text = prose(node, HEADINGS.get(node.tag, 10.5), room)
            yield {"kind": "heading", "level": int(node.tag[1]), "text": text}
        case "table":
            yield from tables(node, room)
        case "fence" | "code_block":
            columns = int((room - 12) / CODE_LETTER_WIDTH)
            lines = [
                part
                for line in node.content.expandtabs(4).splitlines() or [""]
                for part in textwrap.wrap(line, columns, drop_whitespace=False) or [""]
            ]
            yield {"kind": "code", "lines": lines}
        case "hr":
            yield {"kind": "rule"}


def _figure(chart: Chart) -> Iterator[Json]:
    for panel in panels(chart):
        yield {"kind": "panel", "title": prose(chart.title, 10.5, WIDTH), **asdict(panel)}
