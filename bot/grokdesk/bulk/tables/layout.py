"""Find the header and the data among a grid's titles, blank rows and repeated headers."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from statistics import median_high
from typing import Protocol

from grokdesk.bulk.tables.source import Value, check_size

ROWS_SAMPLED = 50


class Row(Protocol):
    @property
    def number(self) -> int: ...

    @property
    def cells(self) -> list[str]: ...


class Layout:
    def __init__(self, rows: Iterator[Row], unit: str) -> None:
        self.count = 0
        self.width = 0  # new columns start after the widest row, so that they cover nothing
        self.header: list[str] = []
        self.notes: list[str] = []
        filled = self._measured(rows)
        sample = list(islice(filled, ROWS_SAMPLED))
        if not sample:
            return
        top = _header_among(sample)
        self._top, self._names = top.number, _trimmed(top.cells)
        used, repeats = _filled(top), 0
        first = last = top
        for row in chain(sample, filled):
            if self.is_data(row):
                self.count += 1
                check_size(self.count, self.width)
                used |= _filled(row)
                first, last = first if self.count > 1 else row, row
            elif row.number > top.number:
                repeats += 1
        self._columns = slice(min(used), max(used) + 1)
        self.header = self._fitted(top)
        if top is not sample[0]:
            self.notes.append(
                f"{unit} {top.number} is taken as the header. What is above it is left as it is."
            )
        if repeats:
            self.notes.append(f"Rows that repeat the header are not treated as data: {repeats:,}.")
        self.notes += [
            f"{unit} {number:,} is at least half empty, and counts as data. "
            "If it holds units, a total or a footnote, remove it."
            for number, row in {first.number: first, last.number: last}.items()
            if len(_filled(row)) * 2 <= len(used)
        ]

    def is_data(self, row: Row) -> bool:
        return row.number > self._top and _trimmed(row.cells) not in ([], self._names)

    def data(self, rows: Iterable[Row]) -> Iterator[list[str]]:
        return (self._fitted(row) for row in rows if self.is_data(row))

    def addition(
        self, row: Row, names: list[str], values: Iterator[Sequence[Value]]
    ) -> Sequence[Value]:
        """What goes at the end of this row: results, the new names, or nothing."""
        if self.is_data(row):
            return next(values)
        return names if row.number >= self._top and _trimmed(row.cells) else ()

    def _fitted(self, row: Row) -> list[str]:
        return (row.cells + [""] * (self._columns.stop - len(row.cells)))[self._columns]

    def _measured(self, rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            self.width = max(self.width, len(row.cells))
            check_size(0, self.width)
            if any(map(str.strip, row.cells)):
                yield row


def _header_among(sample: list[Row]) -> Row:
    """A title stops short of the table's edge, and is sparse or has a gap below it."""
    usual = median_high(len(_trimmed(row.cells)) for row in sample[len(sample) // 2 :])
    for row, below in pairwise(sample):
        names = _trimmed(row.cells)
        sparse = sum(map(bool, names)) * 2 <= usual
        gap = below.number > row.number + 1 + sum(cell.count("\n") for cell in row.cells)
        if len(names) >= usual or not (sparse or gap):
            return row
    return sample[0]


def _trimmed(cells: list[str]) -> list[str]:
    trimmed = [cell.strip() for cell in cells]
    while trimmed and not trimmed[-1]:
        trimmed.pop()
    return trimmed


def _filled(row: Row) -> set[int]:
    return {index for index, cell in enumerate(row.cells) if cell.strip()}
