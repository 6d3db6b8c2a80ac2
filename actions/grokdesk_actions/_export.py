"""Writes a query's whole result to a file, row by row, in a process of its own."""

import asyncio
import csv
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Literal

from ._postgres import Postgres
from ._rows import Cell, Rows, csv_row
from ._sqlite import Sqlite
from ._xlsx import MAX_DIGITS, xlsx_writer

Format = Literal["csv", "xlsx"]
WriteRow = Callable[[Sequence[Cell]], object]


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
    with (xlsx_writer if is_xlsx else _csv)(path) as write:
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


def _number(text: str, kind: Literal["exact", "float"]) -> Cell:
    """A number that came as text. It stays text if a spreadsheet would lose a digit of it."""
    if kind == "float":
        return float(text)
    if (exact := Decimal(text)) != Decimal(f"{float(exact):.{MAX_DIGITS}g}"):
        return text
    return int(exact) if exact.is_finite() and exact == int(exact) else float(exact)
