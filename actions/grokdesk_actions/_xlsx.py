"""Writes rows as a workbook of one sheet.

openpyxl makes the empty workbook. The rows are spelled here, since it takes five times as long.
"""

import io
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from itertools import count
from pathlib import Path
from tempfile import NamedTemporaryFile
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from grokdesk import ActionError

from ._rows import Cell

MAX_CELL_CHARACTERS = 32_767  # Excel's limits
MAX_DIGITS = 15
SHEET = "xl/worksheets/sheet1.xml"
# What XML cannot hold, and text that Excel would take for the escape of it.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
# As PostgreSQL writes dates, and as SQLite, which has no such type, keeps them.
_ISO_DATE = re.compile(
    r"\d{4}-\d\d-\d\d(?P<time>[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[+-]\d\d(:?\d\d)?)?)?"
)
FIRST_DAY, LAST_DAY = date(1900, 3, 1), date(9999, 12, 30)  # that spreadsheets agree on
COLUMN_WIDTH = 24  # a date that does not fit shows as ###
DAY_ZERO = datetime.fromisoformat("1899-12-30")
WHOLE, DAY, TIME = "0", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"  # number formats
TIME_IN_UTC = f'{TIME} "UTC"'


@contextmanager
def xlsx_writer(path: Path) -> Iterator[Callable[[Sequence[Cell]], None]]:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Result")
    sheet.freeze_panes = "A2"
    sheet.sheet_format.defaultColWidth = COLUMN_WIDTH
    styles, numbers = {}, count(1)
    for shown in WHOLE, DAY, TIME, TIME_IN_UTC:
        cell = WriteOnlyCell(sheet)
        cell.number_format = shown
        styles[shown] = f' s="{cell.style_id}"'
    book.save(saved := io.BytesIO())
    empty = ZipFile(saved)
    head, tail = re.split(r"<sheetData ?/>|<sheetData></sheetData>", empty.read(SHEET).decode())

    def write(row: Sequence[Cell]) -> None:
        number = next(numbers)
        cells = [
            f'<c r="{get_column_letter(column)}{number}"{_content(value, styles)}</c>'
            for column, value in enumerate(row, 1)
            if value is not None and value != ""
        ]
        xml.write(f'<row r="{number}">{"".join(cells)}</row>')

    with NamedTemporaryFile("w", encoding="utf-8", newline="") as xml:
        xml.write(f"{head}<sheetData>")
        yield write
        xml.write(f"</sheetData>{tail}")
        xml.flush()
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            for name in empty.namelist():
                if name == SHEET:
                    archive.write(xml.name, name)
                else:
                    archive.writestr(name, empty.read(name))


def _content(value: str | float, styles: dict[str, str]) -> str:
    """A cell's other attributes and its value. Text is never a formula, or an error like #N/A."""
    if isinstance(value, int) and abs(value) < 10**MAX_DIGITS:
        style = styles[WHOLE] if abs(value) >= 10**11 else ""  # or it shows as 1.23E+11
        return f"{style}><v>{value:d}</v>"
    if isinstance(value, float) and math.isfinite(value):
        return f"><v>{value!r}</v>"
    if isinstance(value, str) and (dated := _date(value)):
        return f"{styles[dated[1]]}><v>{(dated[0] - DAY_ZERO) / timedelta(days=1)!r}</v>"
    text = _NEEDS_ESCAPE.sub(_spelled, str(value))
    if len(text) > MAX_CELL_CHARACTERS:
        raise ActionError(f"An xlsx cell holds up to {MAX_CELL_CHARACTERS:,} characters. Use csv.")
    space = ' xml:space="preserve"' if text != text.strip() else ""
    return f' t="inlineStr"><is><t{space}>{escape(text)}</t></is>'


def _date(text: str) -> tuple[datetime, str] | None:
    """The date that a text is, and its number format. A cell has no time zone, so it gets UTC."""
    if not (found := _ISO_DATE.fullmatch(text)):
        return None
    shown = TIME if found["time"] else DAY
    try:
        moment = datetime.fromisoformat(text)
        if moment.tzinfo:
            moment, shown = moment.astimezone(UTC).replace(tzinfo=None), TIME_IN_UTC
    except (ValueError, OverflowError):
        return None
    return (moment, shown) if FIRST_DAY <= moment.date() <= LAST_DAY else None


def _spelled(found: re.Match[str]) -> str:
    return f"_x{ord(found[0]):04X}_"
