"""The limits, types and helpers that the table formats share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, Protocol

from grokdesk.errors import TableError

Value = str | int | float | Decimal | bool | date | None

MAX_ROWS = 500_000
MAX_COLUMNS = 1_000
MAX_BYTES = 200_000_000
MAX_ROW_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Area:
    """Where the table is in its file, by spreadsheet row numbers. What is None is detected."""

    sheet: str | None = None
    header_row: int | None = None  # the first, if there are several
    header_rows: int | None = None
    last_row: int | None = None
    literal: bool = False  # the first wide row is the header, and all below it is data


class Row(Protocol):
    @property
    def number(self) -> int: ...

    @property
    def label(self) -> str:
        """What a message calls it, such as "Row 3"."""

    @property
    def cells(self) -> list[str]: ...


class Source(Protocol):
    """A table file that has been read once and validated."""

    header: list[str]
    count: int
    notes: list[str]
    doubts: list[str]  # what a person must settle before rows are paid for
    sheet: str | None

    def rows(self) -> Iterator[list[str]]:
        """The data rows, each as long as the header."""

    def write(self, out: BinaryIO, names: list[str], values: Iterator[Sequence[Value]]) -> None:
        """Take one item of `values` for each data row."""


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise TableError(f"The table has more than {MAX_ROWS:,} rows. Split it into parts.")
    if columns > MAX_COLUMNS:
        raise TableError(f"The table has more than {MAX_COLUMNS:,} columns. Remove some.")


def trimmed(cells: list[str]) -> list[str]:
    stripped = [cell.strip() for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return stripped


def filled_columns(row: Row) -> set[int]:
    return {index for index, cell in enumerate(row.cells) if cell.strip()}


def excerpt(row: Row) -> str:
    """A row's label and first cells. A long cell is not cut, since half a secret is not masked."""
    cells = [cell if len(cell) <= 60 else "…" for cell in trimmed(row.cells) if cell]
    return f"{row.label} ({' | '.join(cells[:3])})"


def make_unique(names: Sequence[str], taken: Iterable[str] = ()) -> list[str]:
    """Number each name that is already in use, whatever its case: "Site", "Site (2)"."""
    used = {name.strip().casefold() for name in taken}
    spoken_for = {name.casefold() for name in names}
    unique = []
    for name in names:
        choice, number = name, 1
        while choice.casefold() in used or (number > 1 and choice.casefold() in spoken_for):
            number += 1
            choice = f"{name} ({number})"
        used.add(choice.casefold())
        unique.append(choice)
    return unique


def plain_number(value: Value) -> str | None:
    """A finite number without an exponent; None for any other value."""
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return None
    number = Decimal(str(value))
    return f"{number:f}" if number.is_finite() else None


@contextmanager
def atomic_write(target: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `target` only if the block completes."""
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".") as folder:
            draft = Path(folder, target.name)
            with draft.open("wb") as file:
                yield file
            draft.replace(target)
    except OSError as error:
        raise TableError(f"Cannot write {target.name}: {error.strerror}.") from error
