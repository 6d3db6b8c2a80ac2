"""Writes a query's whole result to a file, row by row, in a process of its own."""

import asyncio
import csv
import math
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Literal

from grokdesk import ActionError

from ._postgres import Postgres
from ._rows import Cell, Rows, csv_row
from ._sqlite import Sqlite

Format = Literal["csv", "xlsx"]
WriteRow = Callable[[Sequence[Cell]], object]

MAX_CELL_CHARACTERS = 32_767  # Excel's limits
MAX_DIGITS = 15
# What XML cannot hold, and text that Excel would take for the escape of it.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
# As PostgreSQL writes dates, and as SQLite, which has no such type, keeps them.
_ISO_DATE = re.compile(
    r"\d{4}-\d\d-\d\d(?P<time>[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[+-]\d\d(:?\d\d)?)?)?"
)
FIRST_DAY, LAST_DAY = date(1900, 3, 1), date(9999, 12, 30)  # that spreadsheets agree on
COLUMN_WIDTH = 24  # a date that does not fit shows as ###


@dataclass(kw_only=True)
class _Streamed(Rows):
    """Passes each row on, and keeps none."""

    write: WriteRow
    redact: Callable[[str], str]
    has_numbers: bool  # the format tells a number from text

    def keep(self, cells: list[Cell]) -> None:
        if not self.taken:
            self.write_heading()
        cells = [self.redact(cell) if isinstance(cell, str) else cell for cell in cells]
        for index, kind in self.number_kinds.items() if self.has_numbers else ():
            if isinstance(text := cells[index], str):
                cells[index] = _number(text, kind)
        self.write(cells)

    def write_heading(self) -> None:
        self.write(list(map(self.redact, self.columns)))


def export(
    database: Sqlite | Postgres,
    query: str,
    path: Path,
    limits: Rows,
    redact: Callable[[str], str],
) -> Rows:
    """Write the file, and return the result's columns and count, without its rows."""
    os.nice(5)  # people's questions come first
    tempfile.tempdir = str(path.parent)  # the caller clears it, even if this process is killed
    is_xlsx = path.suffix == ".xlsx"
    with (_xlsx if is_xlsx else _csv)(path) as write:
        result = _Streamed(
            limits.max_rows, limits.max_bytes, write=write, redact=redact, has_numbers=is_xlsx
        )
        asyncio.run(database.read(query, result))
        if not result.taken:
            result.write_heading()
    return Rows(
        result.max_rows,
        result.max_bytes,
        result.columns,
        taken=result.taken,
        cut_at=result.cut_at,
        warnings=result.warnings,
    )


@contextmanager
def _csv(path: Path) -> Iterator[WriteRow]:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        yield lambda row: writer.writerow(csv_row(row))


@contextmanager
def _xlsx(path: Path) -> Iterator[WriteRow]:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Result")
    sheet.freeze_panes = "A2"
    sheet.sheet_format.defaultColWidth = COLUMN_WIDTH

    def typed(value: Cell) -> object:
        if isinstance(value, int) and 10**11 <= abs(value) < 10**MAX_DIGITS:
            cell = WriteOnlyCell(sheet, value)
            cell.number_format = "0"  # or it shows as 1.23E+11
            return cell
        if value is None or (not isinstance(value, str) and _excel_holds(value)):
            return value
        if isinstance(value, str) and (dated := _date(value)):
            cell = WriteOnlyCell(sheet, dated[0])
            cell.number_format = dated[1]
            return cell
        text = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
        if len(text) > MAX_CELL_CHARACTERS:
            raise ActionError(
                f"An xlsx cell holds up to {MAX_CELL_CHARACTERS:,} characters. Use csv."
            )
        if not text.startswith(("=", "#")):
            return text
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # not a formula, or an error such as #N/A
        return cell

    try:
        yield lambda row: sheet.append(list(map(typed, row)))
    finally:
        book.save(path)


def _excel_holds(value: float) -> bool:
    return abs(value) < 10**MAX_DIGITS if isinstance(value, int) else math.isfinite(value)


def _date(text: str) -> tuple[datetime, str] | None:
    """The date that a text is, and its number format. A cell has no time zone, so it gets UTC."""
    if not (found := _ISO_DATE.fullmatch(text)):
        return None
    shown = "yyyy-mm-dd hh:mm:ss" if found["time"] else "yyyy-mm-dd"
    try:
        moment = datetime.fromisoformat(text)
        if moment.tzinfo:
            moment, shown = moment.astimezone(UTC).replace(tzinfo=None), f'{shown} "UTC"'
    except (ValueError, OverflowError):
        return None
    return (moment, shown) if FIRST_DAY <= moment.date() <= LAST_DAY else None


def _number(text: str, kind: Literal["exact", "float"]) -> Cell:
    """A number that came as text. It stays text if a spreadsheet would lose a digit of it."""
    if kind == "float":
        return float(text)
    if (exact := Decimal(text)) != Decimal(f"{float(exact):.{MAX_DIGITS}g}"):
        return text
    return int(exact) if exact.is_finite() and exact == int(exact) else float(exact)
