"""Tell totals and footnotes from data. A name is not enough: Total is also a company."""

import math
import re
from dataclasses import dataclass

from grokdesk.features.table_jobs.formats.source import Row, filled, quoted

MAX_COLUMNS_ADDED = 4
SAY_WHICH = "Say which row is the last of the data (--last-row on the command line)."

_WORD = r"totals?|totale|totaal|totalt|sum|summe|summa|suma|gesamt(summe)?|итого|合計|合计|总计"
_TOTAL = re.compile(rf"\W*({_WORD})\W*", re.IGNORECASE)
_SURE = re.compile(rf"\W*((grand|sub)[- ]?totals?\W*|({_WORD})\s*:)", re.IGNORECASE)
_PART = re.compile(rf"\W*({_WORD})\b.*|.*\b(sub)?totals?\W*", re.IGNORECASE)
_STATISTIC = re.compile(r"(average|avg|mean|median|count|min|max)\W*", re.IGNORECASE)
_FOOTNOTE = re.compile(r"[*†©`]|(sources?|notes?)\s*:|(generated|exported|printed) \w", re.I)
_NUMBER = re.compile(r"[-+($€£¥\s]*\d[\d.,'\s]*[)$€£%]?")
_DECIMAL_COMMA = re.compile(r".*,\d\d?\D*")
_NOT_DIGITS = re.compile(r"[^\d.-]")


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
    """Give it each row in order, then ask about the last few."""

    def __init__(self, sample: list[Row]) -> None:
        self._sums: dict[int, _Sum] = {}
        self._last_total = 0
        self._adding_up: set[int] = set()  # rows that hold the sum of several above them
        self._width = max((len(filled(row)) for row in sample), default=0)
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
            or (_PART.fullmatch(label) and len(filled(row)) < self._width)
            or label.casefold().endswith(" total")
        )
        if is_named or (_SURE.fullmatch(label) and (self._sums or len(filled(row)) <= 2)):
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
            is_sparse = len(filled(row)) < self._width or label.endswith(")")
            is_sum = row.number in self._adding_up and (is_last or _PART.fullmatch(label))
            is_sum = is_sum and (len(ends) > 3 or _PART.fullmatch(label))
            if is_named or is_sum or (is_last and is_sparse and _PART.fullmatch(label)):
                doubts.append(f"{quoted(row)} may be a total, and not data. {SAY_WHICH}")
                break
        return closing

    def _is_closing(self, row: Row, width: int) -> bool:
        label, is_lone = _label(row), len(filled(row)) == 1 < width
        if row.number in self._adding_up and not label and len(filled(row)) < width:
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
