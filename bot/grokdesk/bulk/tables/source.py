"""What the file formats share."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import BinaryIO, Protocol

from grokdesk.errors import TableError

Value = str | int | float | Decimal | bool | date | None

MOST_ROWS = 500_000
MOST_COLUMNS = 1_000
MOST_BYTES = 200_000_000
MOST_ROW_CHARACTERS = 1_000_000


class Source(Protocol):
    """A file that has been read through once, and found sound."""

    header: list[str]
    count: int
    notes: list[str]

    def rows(self) -> Iterator[list[str]]:
        """The data rows, each as long as the header."""

    def write(self, out: BinaryIO, names: list[str], values: Iterator[Sequence[Value]]) -> None:
        """Take one item of `values` for each data row."""


def check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS:
        raise TableError(f"The table has more than {MOST_ROWS:,} rows. Split it into parts.")
    if columns > MOST_COLUMNS:
        raise TableError(f"The table has more than {MOST_COLUMNS:,} columns. Remove some.")


def told_apart(names: Sequence[str], taken: Iterable[str] = ()) -> list[str]:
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


def digits(value: Value) -> str | None:
    """A finite number without an exponent; None for any other value."""
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return None
    number = Decimal(str(value))
    return f"{number:f}" if number.is_finite() else None
