"""A query's result, collected until it reaches the row or byte limit."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from grokdesk import as_text

MAX_VALUE_BYTES = 1_000_000

Cell = str | int | float | None


@dataclass
class Rows:
    max_rows: int
    max_bytes: int
    columns: list[str] = field(default_factory=list)
    rows: list[list[Cell]] = field(default_factory=list)
    taken: int = 0
    # The columns, by index, whose numbers come as text.
    number_kinds: dict[int, Literal["exact", "float"]] = field(default_factory=dict)
    cut_at: str = ""  # the limit that left rows out
    warnings: list[str] = field(default_factory=list)
    _bytes: int = 0

    def take(self, rows: Iterable[Sequence[Cell | bytes]]) -> None:
        for row in rows:
            cells = [f"\\x{cell.hex()}" if isinstance(cell, bytes) else cell for cell in row]
            self._bytes += sum(len(str(cell).encode()) + 1 for cell in cells)
            if self.taken == self.max_rows:
                self.cut_at = f"{self.max_rows:,} rows"
            elif self._bytes > self.max_bytes:
                self.cut_at = f"{self.max_bytes:,} bytes"
            if self.cut_at:
                return
            self.keep(cells)
            self.taken += 1

    def keep(self, cells: list[Cell]) -> None:
        self.rows.append(cells)

    @property
    def count(self) -> str:
        count = "1 row" if self.taken == 1 else f"{self.taken:,} rows"
        return f"{count}, cut short at the limit of {self.cut_at}" if self.cut_at else count

    def as_csv(self) -> bytes:
        text = io.StringIO()
        table: list[Sequence[Cell]] = [self.columns, *self.rows]
        csv.writer(text).writerows(map(csv_row, table))
        return text.getvalue().encode("utf-8-sig")


def csv_row(row: Sequence[Cell]) -> list[Cell]:
    return [as_text(cell) if isinstance(cell, str) else cell for cell in row]
