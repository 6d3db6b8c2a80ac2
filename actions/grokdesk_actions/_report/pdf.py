"""A report as an A4 PDF. All text is escaped, so ReportLab is never given anything to load."""

import textwrap
import threading
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from markdown_it.tree import SyntaxTreeNode
from reportlab.graphics.shapes import Drawing, Line, String
from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import (
    CondPageBreak,
    Flowable,
    HRFlowable,
    LongTable,
    Paragraph,
    SimpleDocTemplate,
    Spacer,
)
from reportlab.platypus.doctemplate import LayoutError

from grokdesk import ActionError

from .charts import FONT_SIZE, GRID, INK, WIDTH, Panel, Text, panels
from .document import Chart, Document
from .pdf_tables import ROWS_AT_ONCE, tables
from .pdf_text import ACCENT, BOLD, MONO, SANS, SHADE, drawable, markup, plain, style

MARGIN = (A4[0] - WIDTH) / 2 - 6  # the frame pads itself by 6
INDENT, DEEPEST_INDENT = 20, 160
HEADINGS = {"h1": 17, "h2": 14, "h3": 12}
CODE_SIZE = 8.5
CODE_LOOK: list[tuple[Any, ...]] = [
    ("FONT", (0, 0), (-1, -1), MONO, CODE_SIZE, 10),
    ("BACKGROUND", (0, 0), (-1, -1), SHADE),
    ("TOPPADDING", (0, 0), (-1, -1), 1),
    ("BOTTOMPADDING", (0, 0), (-1, -1), 2),
]

_ONE_AT_A_TIME = threading.Lock()  # ReportLab's fonts keep state


def render(document: Document) -> bytes:
    file = BytesIO()
    pages = SimpleDocTemplate(
        file, pagesize=A4, title=document.title, author="", leftMargin=MARGIN, rightMargin=MARGIN
    )
    with _ONE_AT_A_TIME:
        story: list[Flowable] = [
            Paragraph(plain(document.title), style(fontName=BOLD, fontSize=22, leading=27)),
            HRFlowable("100%", 1.5, color=HexColor(ACCENT), spaceBefore=8, spaceAfter=12),
        ]
        for block in document.blocks:
            story += _figure(block) if isinstance(block, Chart) else _block(block, 0)
        try:
            pages.build(story, onFirstPage=_number_page, onLaterPages=_number_page)
        except LayoutError as error:
            raise ActionError('Part of this cannot fit on a page. Use format "html".') from error
    return file.getvalue()


def _number_page(canvas: Canvas, _: object) -> None:
    canvas.setFont(SANS, 8)
    canvas.drawCentredString(A4[0] / 2, 40, str(canvas.getPageNumber()))


def _block(node: SyntaxTreeNode, indent: int, bullet: str | None = None) -> Iterator[Flowable]:
    deeper = min(indent + INDENT, DEEPEST_INDENT)
    if bullet and node.type != "paragraph":
        yield _paragraph("&nbsp;", indent, bullet, 0)
    match node.type:
        case "paragraph":
            text = markup(node)
            quoted = node.parent and node.parent.type == "blockquote"
            yield _paragraph(
                f"<i>{text}</i>" if quoted else text, indent, bullet, 3 if node.hidden else 7
            )
        case "heading":
            yield CondPageBreak(90)
            yield _heading(markup(node), HEADINGS.get(node.tag, 10.5))
        case "bullet_list" | "ordered_list":
            for count, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                mark = "•" if node.type == "bullet_list" else f"{count}."
                for child in item.children:
                    yield from _block(child, deeper, None if child.previous_sibling else mark)
        case "blockquote":
            for child in node.children:
                yield from _block(child, deeper)
        case "table":
            yield from tables(node, WIDTH - indent)
        case "fence" | "code_block":
            yield from _code(node.content, WIDTH - indent)
        case "hr":
            yield HRFlowable("100%", 0.5, color=HexColor(GRID), spaceBefore=6, spaceAfter=10)


def _paragraph(text: str, indent: int, bullet: str | None, gap: int) -> Paragraph:
    look = style(leftIndent=indent, bulletIndent=indent - 5, bulletAnchor="end", spaceAfter=gap)
    return Paragraph(text, look, bullet)


def _heading(text: str, size: float) -> Paragraph:
    look = style(fontName=BOLD, fontSize=size, leading=size * 1.3, spaceBefore=14, spaceAfter=6)
    return Paragraph(text, look)


def _code(code: str, width: float) -> Iterator[Flowable]:
    columns = int((width - 12) / stringWidth("0", MONO, CODE_SIZE))
    rows = [
        [drawable(part, MONO)]
        for line in code.expandtabs(4).splitlines() or [""]
        for part in textwrap.wrap(line, columns, drop_whitespace=False) or [""]
    ]
    yield Spacer(0, 4)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        yield LongTable(
            rows[start : start + ROWS_AT_ONCE], [width], style=CODE_LOOK, hAlign="RIGHT"
        )
    yield Spacer(0, 10)


def _figure(chart: Chart) -> Iterator[Flowable]:
    for panel in panels(chart):
        yield CondPageBreak(panel.height + 45)
        yield _heading(plain(chart.title), 10.5)
        yield _drawing(panel)


def _drawing(panel: Panel) -> Drawing:
    top = panel.height + 4
    drawing = Drawing(WIDTH, top)
    for shape in panel.shapes:
        if isinstance(shape, Text):
            text = String(shape.x, top - shape.y, drawable(shape.text), textAnchor=shape.anchor)
            text.setProperties(
                {"fontName": SANS, "fontSize": FONT_SIZE, "fillColor": HexColor(INK)}
            )
            drawing.add(text)
        else:
            ends = shape.x1, top - shape.y1, shape.x2, top - shape.y2
            drawing.add(Line(*ends, strokeColor=HexColor(shape.colour), strokeWidth=shape.width))
    return drawing
