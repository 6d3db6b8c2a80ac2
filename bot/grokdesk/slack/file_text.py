"""Text files and Excel workbooks as text for the model."""

import csv
import io
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from typing import Any
from zipfile import ZipFile

from grokdesk.errors import FileUnreadable

MOST_UNPACKED_BYTES = 50 * 2**20
MOST_CELLS = 2_000_000  # empty ones too: a few bytes can describe a row of 16,384

NOT_TEXT = "it is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8), xlsx or PDF"
NOT_A_WORKBOOK = "it is damaged or has a password. Save it again as xlsx, without one"
TOO_MUCH_INSIDE = "it is too big once unpacked. Send only the sheets and rows that matter"


def text_of(name: str, content: bytes, enough: int) -> str:
    """Reading may stop once there are more than `enough` characters."""
    if name.lower().endswith((".xlsx", ".xlsm")):
        return _workbook_text(content, enough)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise FileUnreadable(NOT_TEXT) from None


def _workbook_text(content: bytes, enough: int) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    try:
        for row in _rows(content):
            writer.writerow(row)
            if text.tell() > enough:
                break
    except FileUnreadable:
        raise
    except Exception:  # openpyxl lets the errors of every parser under it through
        raise FileUnreadable(NOT_A_WORKBOOK) from None
    return text.getvalue()


def _rows(content: bytes) -> Iterator[list[Any]]:
    import openpyxl

    with ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise FileUnreadable(TOO_MUCH_INSIDE)
    book: Any = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    cells = 0
    with closing(book):
        for sheet in book.worksheets:
            yield [f"## Sheet: {sheet.title}"]
            sheet.reset_dimensions()  # some programs state a smaller size than they write
            for row in sheet.iter_rows(values_only=True):
                cells += len(row) + 1
                if cells > MOST_CELLS:
                    raise FileUnreadable(TOO_MUCH_INSIDE)
                if any(value is not None for value in row):
                    yield [_shown(value) for value in row]


def _shown(value: object) -> object:
    """Excel keeps a plain date as its midnight."""
    return value.date() if isinstance(value, datetime) and value.time() == time() else value
