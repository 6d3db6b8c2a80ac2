"""Tables that fit the page: long ones repeat their header, and wide ones their first column."""

from collections.abc import Iterator, Sequence

from markdown_it.tree import SyntaxTreeNode

from .pdf_text import WORD, Json, plain, prose, width

SIZE = 8.5
PADDING = 12
MAX_WORD_WIDTH = 110  # a longer one may be broken
MAX_HEADER_LINES = 12  # a taller header is shown once, or it would leave no room for rows


def tables(table: SyntaxTreeNode, room: float) -> Iterator[Json]:
    head, *rows = [row.children for section in table.children for row in section.children]
    least, most = zip(*map(_column_widths, zip(head, *rows, strict=True)), strict=True)
    for band in _column_groups(least, room):
        spare = room - sum(least[column] for column in band)
        wishes = {column: min(most[column], room) - least[column] + 1 for column in band}
        widths = {c: least[c] + spare * wish / sum(wishes.values()) for c, wish in wishes.items()}
        yield {
            "kind": "table",
            "widths": list(widths.values()),
            "head": [_cell(head[c], widths[c]) for c in band],
            "repeats": all(
                width(plain(head[c]), SIZE) < MAX_HEADER_LINES * widths[c] for c in band
            ),
            "cells": [_cell(row[c], widths[c]) for row in rows for c in band],
        }


def _column_widths(column: Sequence[SyntaxTreeNode]) -> tuple[float, float]:
    """The width that keeps a column's words whole, and the width that keeps its lines whole."""
    texts = [plain(cell) for cell in column]
    word = max((width(w, SIZE) for text in texts for w in WORD.findall(text)), default=SIZE)
    line = max(width(text, SIZE) for text in texts)
    least = max(min(word, MAX_WORD_WIDTH), min(line, 60))
    return least + PADDING, max(least, line) + PADDING


def _column_groups(widths: Sequence[float], room: float) -> Iterator[list[int]]:
    band = [0]
    for column in range(1, len(widths)):
        if sum(widths[each] for each in (*band, column)) > room:
            yield band
            band = [0]
        band.append(column)
    yield band


def _cell(cell: SyntaxTreeNode, room: float) -> Json:
    side = str(cell.attrs.get("style", "start")).removeprefix("text-align:")
    return prose(cell, SIZE, room - PADDING, side)
