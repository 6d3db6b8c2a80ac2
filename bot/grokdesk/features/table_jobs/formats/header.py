"""Choose the header among a table's first rows, or say why it is in doubt.

A cell is a sign of a header if it is a word above a column of numbers, dates or addresses, or is a
common name for a column.
"""

import re
from collections import Counter
from itertools import pairwise
from statistics import median_high

from grokdesk.features.table_jobs.formats.source import Row, excerpt, filled_columns, trimmed

MAX_ROWS_ABOVE = 20
ASK_FOR_HEADER = (
    "Say which row the header starts in, and how many rows it has "
    "(--header-row and --header-rows on the command line)."
)

_KIND = re.compile(
    r"(?P<date>\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?)"
    r"|(?P<number>[-+($€£¥\s]*\d[\d.,'\s]*[%)$€£kKmM]?)"
    r"|(?P<address>\S+@\S+|https?://\S+|[a-z0-9.-]+\.[a-z]{2,}(/\S*)?)"
)
_MISSING = re.compile(r"\W*|#.*|n/?a|n\.a\.|nan|none|null|tb[acd]|unknown|not found|pending", re.I)
_UNIT = re.compile(r"\D{1,8}[23]?")
_YEAR = re.compile(r"(19|20)\d\d")
_PROSE = re.compile(
    r".*:(\s.*)?|(\S+\s){2,}\S+[.!]|(exported|generated|prepared|as of) \S+ \S.*|do not .*",
    re.DOTALL | re.IGNORECASE,
)
_COMMON_NAME = re.compile(
    r"(\w+[ _]|first|last|full)?(name|id)|account|address|amount"
    r"|category|city|comments?|company|contact|country|customer|date|department|description|domain"
    r"|e-?mail|employees|firm|industry|item|location|notes?|organi[sz]ation|owner|phone|price"
    r"|product|quantity|region|revenue|role|sector|size|sku|status|title|type|url|vendor|website",
    re.IGNORECASE,
)


def first_wide_row(sample: list[Row]) -> Row:
    """The first row that is not a title. A title is narrow, and sparse or followed by a gap."""
    usual = median_high(len(trimmed(row.cells)) for row in sample[len(sample) // 2 :])
    for row, below in pairwise(sample):
        names = trimmed(row.cells)
        sparse = sum(map(bool, names)) * 2 <= usual
        if len(names) >= usual or not (sparse or below.number > row.number + 1):
            return row
    return sample[0]


def find_header(sample: list[Row]) -> tuple[list[Row], list[str]]:
    """The header's rows, and any doubt about them."""
    grid = _Grid(sample)
    top, doubt = sample.index(first_wide_row(sample)), ""
    lower = range(top + 1, min(top + MAX_ROWS_ABOVE, len(sample) - 1))
    rivals = [n for n in lower if grid.is_rival(n, top) and not grid.is_units(n)]
    if top + 1 in lower and grid.is_grouped(top) and grid.completes(top, top + 1):
        top += 1
    elif rivals:
        top, doubt = _choose_header(grid, top, max(rivals, key=lambda n: (grid.score(n), n)))
    elif lower:
        doubt = _doubt_about_first_row(grid, top)
    is_pair = top > 0 and (grid.completes(top - 1, top) or grid.tells_apart(top - 1, top))
    has_units = top + 2 < len(sample) and grid.is_units(top + 1)
    return sample[top - is_pair : top + 1 + has_units], [
        f"{doubt} {ASK_FOR_HEADER}"
    ] if doubt else []


def joined(rows: list[list[str]]) -> list[str]:
    """One name a column. A name in an upper row also covers the empty cells to its right."""
    if len(rows) == 1:
        return rows[0]
    names, groups = [], [""] * (len(rows) - 1)
    for *upper, last in zip(*rows, strict=True):
        for level, cell in enumerate(upper):
            if cell.strip():
                groups[level:] = [cell.strip(), *[""] * (len(groups) - level - 1)]
        names.append(" ".join(dict.fromkeys(filter(None, [*groups, last.strip(" -")]))))
    return names


class _Grid:
    """The first rows that are not empty, by position."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self.cells = [
            {c: row.cells[c].strip() for c in sorted(filled_columns(row))} for row in rows
        ]
        self.kinds = [{c: k for c, v in row.items() if (k := _kind(v))} for row in self.cells]
        self._repeats = Counter(each for row in self.cells for each in row.items())

    def usual(self, n: int) -> set[int]:
        """The columns that nearly every row below this one fills."""
        below = self.cells[n + 1 :]
        counts = Counter(column for row in below for column in row)
        return {column for column, count in counts.items() if count >= 0.8 * len(below)}

    def typed(self, n: int) -> dict[int, str]:
        """The columns that below this row hold one kind of value, other than text."""
        seen = Counter(column for row in self.kinds[n + 1 :] for column in row)
        kinds = Counter(each for row in self.kinds[n + 1 :] for each in row.items())
        return {c: k for (c, k), count in kinds.items() if k != "text" and count > 0.7 * seen[c]}

    def is_data(self, n: int, header: int | None = None) -> bool:
        typed = self.typed(n if header is None else header)
        return any(self.kinds[n].get(column) == kind for column, kind in typed.items())

    def common_names(self, n: int) -> int:
        return sum(bool(_COMMON_NAME.fullmatch(cell)) for cell in self.cells[n].values())

    def signs(self, n: int) -> int:
        words = {self.cells[n][c] for c in self.typed(n) if self.kinds[n].get(c) == "text"}
        return len(words) + self.common_names(n)

    def has_gap_above(self, n: int) -> bool:
        return n > 0 and self.rows[n].number > self.rows[n - 1].number + 1

    def is_prose(self, n: int) -> bool:
        cells = self.cells[n].values()
        are_names = len(cells) > 1 and all(cell.endswith(":") for cell in cells)
        return not are_names and any(map(_PROSE.fullmatch, cells))

    def score(self, n: int) -> int:
        return self.signs(n) + self.has_gap_above(n) - self.is_prose(n) - self.is_grouped(n)

    def is_rival(self, n: int, top: int) -> bool:
        """Whether this row, and not `top`, could be the one that names the columns."""
        is_new = any(self._repeats[each] == 1 for each in self.cells[n].items())
        is_wide = len(self.cells[n]) * 2 > len(self.usual(n)) or self.completes(n - 1, n)
        is_like_names = is_new and is_wide and not self.is_data(n) and not self.is_listing(n)
        return is_like_names and self.cells[n] != self.cells[top] and self.signs(n) > 0

    def is_listing(self, n: int) -> bool:
        """Whether a row's common names are only values, with others like them below."""
        names = {c: cell for c, cell in self.cells[n].items() if _COMMON_NAME.fullmatch(cell)}
        return bool(names) and all(
            any(
                row.get(c) != name and _COMMON_NAME.fullmatch(row.get(c, ""))
                for row in self.cells[n + 1 :]
            )
            for c, name in names.items()
        )

    def is_grouped(self, n: int) -> bool:
        """Whether a name seems to span columns, by a repeat or an empty cell on its right."""
        cells = self.cells[n]
        return any(
            c - 1 in cells and cells.get(c, cells[c - 1]) == cells[c - 1] for c in self.usual(n)
        )

    def is_units(self, n: int) -> bool:
        """Whether a row has only short words or signs, and only above columns of numbers."""
        cells, typed = self.cells[n], self.typed(n)
        are_units = all(typed.get(c) == "number" and _UNIT.fullmatch(v) for c, v in cells.items())
        is_apart = self.has_gap_above(n) or len(self.cells[n - 1]) < 2
        return are_units and not is_apart and bool(self.usual(n) - cells.keys())

    def completes(self, upper: int, lower: int) -> bool:
        """Whether each column has a name only once both rows are read."""
        above, below, usual = self.cells[upper].keys(), self.cells[lower].keys(), self.usual(lower)
        is_pair = len(above) > 1 and not self.has_gap_above(lower) and not self.is_prose(upper)
        return is_pair and bool(usual - below) and usual <= above | below

    def tells_apart(self, upper: int, lower: int) -> bool:
        """Whether the upper row groups names that the lower one repeats."""
        names = list(self.cells[lower].values())
        is_pair = len(self.cells[upper]) > 1 and not self.has_gap_above(lower)
        return is_pair and len(set(names)) < len(names) and self.is_grouped(upper)


def _kind(cell: str) -> str | None:
    if _MISSING.fullmatch(cell):
        return None
    return match.lastgroup if len(cell) < 300 and (match := _KIND.fullmatch(cell)) else "text"


def _choose_header(grid: _Grid, top: int, rival: int) -> tuple[int, str]:
    """Choose between the first wide row and a later one that also looks like a header."""
    lead = grid.score(rival) - grid.score(top)
    is_next, has_gap = rival == top + 1, grid.has_gap_above(rival)
    after_data = any(grid.is_data(n, rival) for n in range(top + 1, rival))
    is_strong = grid.signs(rival) + has_gap > 1 or grid.is_prose(top) > grid.is_prose(rival)
    if not after_data and grid.completes(rival - 1, rival):
        return rival, ""
    if lead > 0 and not after_data and (is_strong or is_next):
        return rival, ""
    is_close = lead >= 0 and (is_strong or (not after_data and rival < len(grid.rows) - 2))
    if lead > 0 or is_close or (is_strong and (is_next or has_gap)):
        either = f"{excerpt(grid.rows[top])} or {excerpt(grid.rows[rival])}"
        return top, f"The header could be {either}."
    return top, ""


def _doubt_about_first_row(grid: _Grid, top: int) -> str:
    """Why the first wide row may not be the header, when no other row looks like one."""
    row, below = grid.rows[top], grid.rows[top + 1]

    def only_years(n: int) -> bool:
        values = [grid.cells[n][column] for column in grid.typed(n) if column in grid.cells[n]]
        return len(values) > 1 and all(map(_YEAR.fullmatch, values))

    is_data_below = grid.is_data(top + 1)
    if grid.is_grouped(top) and (not is_data_below or only_years(top + 1)):
        return f"{excerpt(row)} does not name every column, so {excerpt(below)} may be header too."
    if grid.common_names(top) * 2 > len(grid.cells[top]):
        return ""
    gaps = [n for n in range(top + 1, len(grid.rows) - 1) if grid.has_gap_above(n)]
    # One empty line near the top sets notes apart. Many are only spacing.
    if 0 < len(gaps) <= 2 and gaps[-1] < top + 8 and len(grid.rows) > top + 2 * len(gaps) + 1:
        after = gaps[-1]
        if not grid.is_data(after) or only_years(after):
            return f"The header could be {excerpt(row)} or {excerpt(grid.rows[after])}."
    if grid.is_prose(top) and (not is_data_below or only_years(top + 1)):
        return f"{excerpt(row)} may be a note, and not the header."
    typed = grid.typed(top).items()
    is_like_data = typed and all(grid.kinds[top].get(column) == kind for column, kind in typed)
    if is_like_data and not grid.common_names(top) and not only_years(top):
        return f"{excerpt(row)} looks like data. If the table has no header, add one."
    return ""
