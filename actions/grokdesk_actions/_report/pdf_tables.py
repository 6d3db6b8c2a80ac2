"""Tables that fit the page: long ones repeat their header, and wide ones their first column."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from markdown_it.tree import SyntaxTreeNode
from reportlab.lib.enums import TA_CENTER, TA_LEFT, TA_RIGHT
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.platypus import Flowable, LongTable, Paragraph

from .charts import GRID
from .pdf_text import BOLD, SANS, SHADE, markup, style

SIZE = 8.5
PADDING = 14
WIDEST_WORD = 110  # a longer one may be broken
TALL_ROW = 120  # a page may end inside a row only with this much of it on each side
ROWS_AT_ONCE = 200  # ReportLab measures the rest of a table again for every page
SIDES = {"text-align:right": TA_RIGHT, "text-align:center": TA_CENTER}
LOOK: list[tuple[Any, ...]] = [
    ("BACKGROUND", (0, 0), (-1, 0), SHADE),
    ("LINEBELOW", (0, 0), (-1, -1), 0.5, GRID),
    ("VALIGN", (0, 0), (-1, -1), "TOP"),
]


def tables(table: SyntaxTreeNode, width: float) -> Iterator[Flowable]:
    rows = [row.children for section in table.children for row in section.children]
    least, most = zip(*map(_needs, zip(*rows, strict=True)), strict=True)
    starts = range(1, max(len(rows), 2), ROWS_AT_ONCE)
    for band, start in product(_bands(least, width), starts):
        part = [rows[0], *rows[start : start + ROWS_AT_ONCE]]
        spare = width - sum(least[column] for column in band)
        wishes = [min(most[column], width) - least[column] + 1 for column in band]
        yield LongTable(
            [[_cell(row[column]) for column in band] for row in part],
            [least[c] + spare * wish / sum(wishes) for c, wish in zip(band, wishes, strict=True)],
            style=LOOK,
            repeatRows=1,
            splitInRow=TALL_ROW,
            spaceBefore=4,
            spaceAfter=12,
            hAlign="RIGHT",
        )


def _needs(column: Sequence[SyntaxTreeNode]) -> tuple[float, float]:
    """The width that keeps a column's words whole, and the width that keeps its lines whole."""
    texts = [cell.children[0].content for cell in column]
    word = max((stringWidth(w, BOLD, SIZE) for text in texts for w in text.split()), default=SIZE)
    line = max(stringWidth(text, BOLD, SIZE) for text in texts)
    least = max(min(word, WIDEST_WORD), min(line, 60))
    return least + PADDING, max(least, line) + PADDING


def _bands(widths: Sequence[float], room: float) -> Iterator[list[int]]:
    band = [0]
    for column in range(1, len(widths)):
        if sum(widths[each] for each in (*band, column)) > room:
            yield band
            band = [0]
        band.append(column)
    yield band


def _cell(cell: SyntaxTreeNode) -> Paragraph:
    font = BOLD if cell.type == "th" else SANS
    side = SIDES.get(str(cell.attrs.get("style")), TA_LEFT)
    return Paragraph(markup(cell), style(fontName=font, fontSize=SIZE, leading=12, alignment=side))
