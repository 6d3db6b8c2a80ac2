"""Find the header and the data among a grid's titles, blank rows, repeated headers and totals."""

import math
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice

from grokdesk.errors import TableError
from grokdesk.features.table_jobs.formats.header import find_header, first_wide_row, joined
from grokdesk.features.table_jobs.formats.source import (
    Area,
    Row,
    Value,
    check_size,
    excerpt,
    filled_columns,
    trimmed,
)

ROWS_SAMPLED = 50
ROWS_AT_END = 8  # where totals and footnotes are looked for
MAX_ROWS_NAMED = 5

MAX_COLUMNS_ADDED = 4
ASK_FOR_LAST_ROW = "Say which row is the last of the data (--last-row on the command line)."
_WORD = r"totals?|totale|totaal|totalt|sum|summe|summa|suma|gesamt(summe)?|итого|合計|合计|总计"
_TOTAL = re.compile(rf"\W*({_WORD})\W*", re.IGNORECASE)
_SURE = re.compile(rf"\W*((grand|sub)[- ]?totals?\W*|({_WORD})\s*:)", re.IGNORECASE)
_PART = re.compile(rf"\W*({_WORD})\b.*|.*\b(sub)?totals?\W*", re.IGNORECASE)
_STATISTIC = re.compile(r"(average|avg|mean|median|count|min|max)\W*", re.IGNORECASE)
_FOOTNOTE = re.compile(r"[*†©`]|(sources?|notes?)\s*:|(generated|exported|printed) \w", re.I)
_NUMBER = re.compile(r"[-+($€£¥\s]*\d[\d.,'\s]*[)$€£%]?")
_DECIMAL_COMMA = re.compile(r".*,\d\d?\D*")
_NOT_DIGITS = re.compile(r"[^\d.-]")


class Layout:
    """Which of a file's rows are the header and which are data, found in one pass."""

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

    def _count(self, rows: Iterator[Row], totals: "Totals", heads: list[Row]) -> set[int]:
        """Count the data, note what is not, and return the columns in use."""
        area, used = self._area, {column for row in heads for column in filled_columns(row)}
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
                used |= filled_columns(row)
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
            if self.is_data(row) and len(filled_columns(row)) * 2 <= len(used)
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


@dataclass
class _Sum:
    """A column's running sums."""

    has_comma: bool
    whole: float = 0
    section: float = 0  # since the last total
    terms: int = 0

    def value(self, cell: str) -> float:
        if not _NUMBER.fullmatch(cell):
            return 0
        text = cell.replace(".", "").replace(",", ".") if self.has_comma else cell
        try:
            return float(_NOT_DIGITS.sub("", text.replace("(", "-")))
        except ValueError:
            return 0

    def equals(self, value: float) -> bool:
        sums = (self.whole, self.section)
        return bool(value) and any(math.isclose(value, each, abs_tol=0.011) for each in sums)


class Totals:
    """Detects totals and footnotes. It checks the sums, since Total is also a company's name.

    Call `is_total` for each row in order, then `closing` with the last few.
    """

    def __init__(self, sample: list[Row]) -> None:
        self._sums: dict[int, _Sum] = {}
        self._last_total = 0
        self._adding_up: set[int] = set()  # rows that hold the sum of several above them
        self._width = max((len(filled_columns(row)) for row in sample), default=0)
        for column in reversed(range(max((len(row.cells) for row in sample), default=0))):
            cells = [cell for row in sample if (cell := _cell(row, column))]
            numbers = list(filter(_NUMBER.fullmatch, cells))
            if len(numbers) * 2 > len(cells) and len(self._sums) < MAX_COLUMNS_ADDED:
                self._sums[column] = _Sum(any(map(_DECIMAL_COMMA.fullmatch, numbers)))

    def is_total(self, row: Row) -> bool:
        label = _label(row)
        values = [(sum_, sum_.value(_cell(row, column))) for column, sum_ in self._sums.items()]
        equal = [sum_ for sum_, value in values if sum_.equals(value)]
        is_named = equal and (
            _TOTAL.fullmatch(label)
            or (_PART.fullmatch(label) and len(filled_columns(row)) < self._width)
            or label.casefold().endswith(" total")
        )
        if is_named or (_SURE.fullmatch(label) and (self._sums or len(filled_columns(row)) <= 2)):
            self._last_total = row.number
            for sum_ in self._sums.values():
                sum_.section = 0
            return True
        if any(sum_.terms > 1 and abs(sum_.whole) >= 10 for sum_ in equal):
            self._adding_up.add(row.number)
        for sum_, value in values:
            sum_.whole += value
            sum_.section += value
            sum_.terms += bool(value)
        return False

    def closing(self, ends: list[Row], width: int, doubts: list[str]) -> list[Row]:
        """Which of the last rows are not data after all. Adds to `doubts`."""
        closing = []
        while len(ends) > 1 and self._is_closing(ends[-1], width):
            closing.append(ends.pop())
        for row in ends[1:][-3:]:
            label, is_last = _label(row), row is ends[-1]
            is_named = _TOTAL.fullmatch(label) or (is_last and _STATISTIC.fullmatch(label))
            is_sparse = len(filled_columns(row)) < self._width or label.endswith(")")
            is_sum = row.number in self._adding_up and (is_last or _PART.fullmatch(label))
            is_sum = is_sum and (len(ends) > 3 or _PART.fullmatch(label))
            if is_named or is_sum or (is_last and is_sparse and _PART.fullmatch(label)):
                doubts.append(f"{excerpt(row)} may be a total, and not data. {ASK_FOR_LAST_ROW}")
                break
        return closing

    def _is_closing(self, row: Row, width: int) -> bool:
        label, is_lone = _label(row), len(filled_columns(row)) == 1 < width
        if row.number in self._adding_up and not label and len(filled_columns(row)) < width:
            return True
        follows_total = 0 < self._last_total < row.number <= self._last_total + 6
        is_remark = is_lone and len(label.split()) > 2
        if follows_total and (is_remark or _STATISTIC.fullmatch(label)):
            return True
        return is_lone and bool(_FOOTNOTE.match(label))


def _cell(row: Row, column: int) -> str:
    return row.cells[column].strip() if column < len(row.cells) else ""


def _label(row: Row) -> str:
    """The first cell that is not a number."""
    cells = map(str.strip, row.cells)
    return next((cell for cell in cells if cell and not _NUMBER.fullmatch(cell)), "")
