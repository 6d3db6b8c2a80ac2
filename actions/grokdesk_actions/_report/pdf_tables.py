"""Tables that fit the page: long ones repeat their header, and wide ones their first column."""

from collections.abc import Iterator, Sequence

from markdown_it.tree import SyntaxTreeNode

from .charts import Stroke
from .inline import alignment, runs, table_rows
from .pdf_pages import RULE, SHADE, Strip, aligned
from .pdf_text import Paragraph

SIZE, LEADING, PADDING = 8.5, 12, 6
MAX_WORD_WIDTH = 110  # a longer one may be broken
MAX_KEPT_LINES = 12  # a taller row may cross pages, and a taller header is shown once


def tables(table: SyntaxTreeNode, left: float, room: float, han: str) -> Iterator[Strip]:
    nodes = table_rows(table)
    sides = list(map(alignment, nodes[0]))
    head = [Paragraph(runs(cell, ("strong",)), SIZE, han) for cell in nodes[0]]
    rows = [[Paragraph(runs(cell), SIZE, han) for cell in row] for row in nodes[1:]]
    least, most = zip(*map(_column_widths, zip(head, *rows, strict=True)), strict=True)
    for band in _column_groups(least, room):
        spare = room - sum(least[column] for column in band)
        wishes = {column: min(most[column], room) - least[column] + 1 for column in band}
        widths = {c: least[c] + spare * wish / sum(wishes.values()) for c, wish in wishes.items()}
        header = _row(head, sides, widths, left)
        for strip in header:
            middle = strip.height / 2
            strip.shapes.insert(0, Stroke(left, middle, left + room, middle, SHADE, strip.height))
        header[0].gap, header[-1].keeps_next = 10, bool(rows)
        yield from header
        for strip in (strip for row in rows for strip in _row(row, sides, widths, left)):
            strip.header = header if len(header) == 1 else []
            yield strip


def _row(
    cells: Sequence[Paragraph], sides: Sequence[str], widths: dict[int, float], left: float
) -> list[Strip]:
    lines = {column: cells[column].lines(room - 2 * PADDING) for column, room in widths.items()}
    count = max(map(len, lines.values()))
    step = count if count <= MAX_KEPT_LINES else 1
    strips = []
    for start in range(0, count, step):
        top, x = 0 if start else PADDING / 2, left
        strips.append(strip := Strip(top + step * LEADING))
        for column, room in widths.items():
            side = sides[column] or ("right" if cells[column].rtl else "left")
            for n, line in enumerate(lines[column][start : start + step]):
                y = top + n * LEADING + SIZE + 1
                strip.shapes.append(aligned(line, side, x + PADDING, room - 2 * PADDING, y))
            x += room
    strip.height += PADDING * 2 / 3
    strip.shapes.append(Stroke(left, strip.height, x, strip.height, RULE))
    return strips


def _column_widths(column: Sequence[Paragraph]) -> tuple[float, float]:
    """The width that keeps a column's words whole, and the width that keeps its lines whole."""
    word, line = map(max, zip(*(cell.widths() for cell in column), strict=True))
    least = max(min(word, MAX_WORD_WIDTH), min(line, 60), SIZE)
    return least + 2 * PADDING + 1, max(least, line) + 2 * PADDING + 1


def _column_groups(widths: Sequence[float], room: float) -> Iterator[list[int]]:
    band = [0]
    for column in range(1, len(widths)):
        if sum(widths[each] for each in (*band, column)) > room:
            yield band
            band = [0]
        band.append(column)
    yield band
