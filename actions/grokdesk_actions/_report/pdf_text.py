"""The PDF's fonts and styles, and Markdown's inline text in ReportLab's markup."""

import re
import unicodedata
from functools import cache
from html import escape
from io import BytesIO
from typing import Any

import pymupdf_fonts  # type: ignore[import-untyped]
from markdown_it.tree import SyntaxTreeNode
from reportlab.lib.colors import HexColor
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from grokdesk import ActionError

from .document import PARSER

SANS, BOLD, MONO = "figo", "figbo", "cascadia"  # FiraGO and Cascadia Mono
SHADE, ACCENT = "#f2f5f8", "#0063a0"
LONGEST_PARAGRAPH = 10_000  # the time to lay one out grows with the square of its length
# The fonts have these letters, but ReportLab would neither join nor reorder them.
UNSHAPED = ("ARABIC", "HEBREW", "DEVANAGARI", "THAI")

_FONTS = {
    n: TTFont(n, BytesIO(pymupdf_fonts.myfont(n))) for n in (SANS, BOLD, "figit", "figbi", MONO)
}
for _font in _FONTS.values():
    pdfmetrics.registerFont(_font)
pdfmetrics.registerFontFamily(SANS, SANS, BOLD, "figit", "figbi")

BODY = ParagraphStyle(
    "body",
    fontName=SANS,
    bulletFontName=SANS,
    fontSize=10,
    leading=14.5,
    textColor=HexColor("#1c232b"),
)


@cache
def style(**changes: Any) -> ParagraphStyle:
    return ParagraphStyle("", BODY, **changes)


def drawable(text: str, font: str = SANS) -> str:
    """The text, unless some of it would come out as boxes or in the wrong order."""
    glyphs = _FONTS[font].face.charToGlyph
    missing = [
        character
        for character in dict.fromkeys(text)
        if ord(character) not in glyphs or unicodedata.name(character, "").startswith(UNSHAPED)
    ]
    if missing:
        shown = ", ".join(f"{each} (U+{ord(each):04X})" for each in missing[:5])
        raise ActionError(f'The PDF\'s font cannot draw {shown}. Use format "html" instead.')
    return text


def plain(text: str, font: str = SANS) -> str:
    return escape(drawable(re.sub(r"[^\S\xa0]", " ", text), font), quote=False)


def markup(node: SyntaxTreeNode) -> str:
    if node.type == "inline" and len(node.content) > LONGEST_PARAGRAPH:
        raise ActionError(
            f"A paragraph or cell in a PDF holds up to {LONGEST_PARAGRAPH:,} characters. "
            'Split it, or use format "html".'
        )
    inside = "".join(map(markup, node.children))
    match node.type:
        case "text" | "text_special":
            return plain(node.content)
        case "code_inline":
            return f'<font name="{MONO}">{plain(node.content, MONO)}</font>'
        case "link" | "image":
            url = escape(str(node.attrs.get("href") or node.attrs.get("src", "")))
            link = f'<a href="{url}" color="{ACCENT}">{inside or url}</a>'
            return link if PARSER.validateLink(url) else inside
        case "strong" | "em" | "s":
            tag = {"strong": "b", "em": "i", "s": "strike"}[node.type]
            return f"<{tag}>{inside}</{tag}>"
        case "softbreak":
            return " "
        case "hardbreak":
            return "<br/>"
    return inside
