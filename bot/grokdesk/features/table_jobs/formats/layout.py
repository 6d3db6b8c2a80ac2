"""Find the header and the data among a grid's titles, blank rows, repeated headers and totals."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice

from grokdesk.errors import TableError
from grokdesk.features.table_jobs.formats.header import find_header, first_wide_row, joined
from grokdesk.features.table_jobs.formats.source import (
    Area,
    Row,
    Value,
    check_size,
    filled,
    trimmed,
)
from grokdesk.features.table_jobs.formats.totals import Totals

ROWS_SAMPLED = 50
ROWS_AT_END = 8  # where totals and footnotes are looked for
MAX_ROWS_NAMED = 5


class Layout:
    def __init__(self, rows: Iterator[Row], area: Area) -> None:
        self.count = 0
        self.top = 0  # the number of the header's last row
        self.width = 0  # new columns start after the widest row, so that they cover nothing
        self.header: list[str] = []
        self.notes: list[str] = []
        self.doubts: list[str] = []
        self._area = area
        self._skipped: dict[int, str] = {}  # the labels of totals and footnotes, by number
        self._heads: list[list[str]] = []
        first = area.header_row or 0
        if area.last_row and area.last_row <= first:
            raise TableError("The last row must be below the header row.")
        rest = dropwhile(lambda row: row.number < first, self._measured(rows))
        if not (sample := list(islice(rest, ROWS_SAMPLED))):
            return
        heads = self._find_header(sample)
        self.top, self._heads = heads[-1].number, [trimmed(row.cells) for row in heads]
        below = (row for row in chain(sample, rest) if row.number > self.top)
        used = self._count(below, Totals([row for row in sample if self.is_data(row)]), heads)
        self._columns = slice(min(used), max(used) + 1)
        self.header = joined([self._fitted(row) for row in heads])

    def is_data(self, row: Row) -> bool:
        is_inside = self.top < row.number <= (self._area.last_row or row.number)
        cells = trimmed(row.cells)
        is_other = not cells or cells in self._heads or row.number in self._skipped
        return is_inside and not is_other

    def data(self, rows: Iterable[Row]) -> Iterator[list[str]]:
        return (self._fitted(row) for row in rows if self.is_data(row))

    def addition(
        self, row: Row, names: list[str], values: Iterator[Sequence[Value]]
    ) -> Sequence[Value]:
        """What goes at the end of this row: results, the new names, or nothing."""
        if self.is_data(row):
            return next(values)
        return names if row.number >= self.top and trimmed(row.cells) == self._heads[-1] else ()

    def _find_header(self, sample: list[Row]) -> list[Row]:
        area = self._area
        if area.header_row and sample[0].number != area.header_row:
            raise TableError(f"Row {area.header_row:,} is empty, so it is not the header row.")
        if area.header_row or area.header_rows or area.literal:
            start = area.header_row or first_wide_row(sample).number
            heads = [row for row in sample if 0 <= row.number - start < (area.header_rows or 1)]
        else:
            within = [row for row in sample if row.number <= (area.last_row or row.number)]
            heads, self.doubts = find_header(within or sample)
        if len(heads) > 1:
            self.notes.append(f"The header is rows {heads[0].number} to {heads[-1].number}.")
        elif heads[0] is not sample[0]:
            self.notes.append(
                f"{heads[0].label} is taken as the header. What is above it is left as it is."
            )
        return heads

    def _count(self, rows: Iterator[Row], totals: Totals, heads: list[Row]) -> set[int]:
        """Count the data, note what is not, and return the columns in use."""
        area, used = self._area, {column for row in heads for column in filled(row)}
        ends: deque[Row] = deque(maxlen=ROWS_AT_END)
        first, repeats, beyond = None, 0, 0
        for row in rows:
            if area.last_row and row.number > area.last_row:
                beyond += 1
            elif not self.is_data(row):
                repeats += 1
            elif not area.literal and row.number != area.last_row and totals.is_total(row):
                self._skipped[row.number] = row.label
            else:
                self.count += 1
                check_size(self.count, self.width)
                used |= filled(row)
                first = first or row
                ends.append(row)
        if not (area.literal or area.last_row):
            for row in totals.closing(list(ends), len(used), self.doubts):
                self._skipped[row.number] = row.label
                self.count -= 1
        if self._skipped:
            labels = [self._skipped[number] for number in sorted(self._skipped)]
            more = f" and {n:,} more" if (n := len(labels) - MAX_ROWS_NAMED) > 0 else ""
            named = ", ".join(labels[:MAX_ROWS_NAMED])
            self.notes.append(f"Totals and footnotes are not treated as data: {named}{more}.")
        if repeats:
            self.notes.append(f"Rows that repeat the header are not treated as data: {repeats:,}.")
        if beyond:
            self.notes.append(f"Rows below row {area.last_row:,} are left as they are: {beyond:,}.")
        self.notes += [
            f"{row.label} is at least half empty, and counts as data. If it holds units, a total "
            "or a footnote, name the header's rows or the last row."
            for row in {row.number: row for row in (first, *list(ends)[-1:]) if row}.values()
            if self.is_data(row) and len(filled(row)) * 2 <= len(used)
        ]
        return used

    def _fitted(self, row: Row) -> list[str]:
        return (row.cells + [""] * (self._columns.stop - len(row.cells)))[self._columns]

    def _measured(self, rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            self.width = max(self.width, len(row.cells))
            check_size(0, self.width)
            if any(map(str.strip, row.cells)):
                yield row
