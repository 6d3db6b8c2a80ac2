"""xlsx. New cells are spliced into one sheet's XML, and every other part is copied."""

import posixpath
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from shutil import copyfileobj
from typing import IO, BinaryIO
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.parsers.expat import ExpatError
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import get_column_letter
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from grokdesk.bulk.tables import number_formats
from grokdesk.bulk.tables.layout import Layout
from grokdesk.bulk.tables.sheet_xml import CHUNK, SharedStrings, Sheet, SheetRow
from grokdesk.bulk.tables.source import Value, digits
from grokdesk.errors import TableError

MOST_UNPACKED_BYTES = 500_000_000
MOST_SMALL_PART_BYTES = 10_000_000  # the styles and the list of sheets are read whole
EXCEL_DIGITS = 15
EXCEL_CELL_CHARACTERS = 32_767
TOO_LARGE = "The workbook is too large once unpacked. Save the sheet as CSV, or split it."

_DAMAGE = (BadZipFile, zlib.error, EOFError, ExpatError, ParseError, LookupError, ValueError)
_DIMENSION = re.compile(rb'(<(?:\w+:)?dimension ref="[A-Z]+\d+:)[A-Z]+')
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


class Workbook:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._strings = SharedStrings()
        self._formats: list[str] = []
        with self._archive() as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
                raise TableError(TOO_LARGE)
            sheets = self._load_book(archive)
            # A cover or a page of notes often comes before the table.
            for title in sorted(sheets, key=lambda name: -archive.getinfo(sheets[name]).file_size):
                self._part = sheets[title]
                sheet = Sheet(self._shown)
                self._layout = layout = Layout(sheet.rows(archive.open(self._part)), "Row")
                if layout.count:
                    break
        self.header, self.count, self.notes = layout.header, layout.count, layout.notes
        if len(sheets) > 1:
            self.notes.insert(
                0, f'Sheet "{title}" is used, as the largest. To use another, hide this one.'
            )
        if sheet.uncalculated:
            self.notes.append(
                f"Formulas with no saved result read as empty: {sheet.uncalculated:,}. "
                "To fill them, open the file in a spreadsheet and save it."
            )

    def rows(self) -> Iterator[list[str]]:
        with self._archive() as archive:
            yield from self._layout.data(Sheet(self._shown).rows(archive.open(self._part)))

    def write(self, out: BinaryIO, names: list[str], values: Iterator[Sequence[Value]]) -> None:
        with ZipFile(self._path) as archive, ZipFile(out, "w", ZIP_DEFLATED) as copy:
            for part in archive.namelist():
                with archive.open(part) as old, copy.open(part, "w") as new:
                    if part == self._part:
                        rows = Sheet(self._shown).rows(archive.open(part))
                        self._splice(old, new, rows, names, values)
                    copyfileobj(old, new)

    def _splice(
        self,
        old: IO[bytes],
        new: IO[bytes],
        rows: Iterator[SheetRow],
        names: list[str],
        values: Iterator[Sequence[Value]],
    ) -> None:
        width, copied = self._layout.width, 0
        last_column = get_column_letter(width + len(names)).encode()
        for row in rows:
            while copied < row.end:
                chunk = old.read(min(CHUNK, row.end - copied))
                # Some readers stop at the stated size, and would miss the new columns.
                new.write(chunk if copied else _DIMENSION.sub(rb"\1" + last_column, chunk))
                copied += len(chunk)
            added = enumerate(self._layout.addition(row, names, values), width + 1)
            cells = (_cell(row, column, value) for column, value in added if value is not None)
            new.write("".join(cells).encode(errors="backslashreplace"))

    def _load_book(self, archive: ZipFile) -> dict[str, str]:
        """Read what all sheets share, and return the visible sheets' parts by title."""
        main = dict(_links(archive, "").values())["officeDocument"]
        book, links = _tree(archive, main), _links(archive, main)
        parts = dict(links.values())
        from_1904 = any(e.get("date1904") in ("1", "true") for e in book.iterfind("{*}workbookPr"))
        self._epoch = MAC_EPOCH if from_1904 else WINDOWS_EPOCH
        if "sharedStrings" in parts:
            self._strings.load(archive.open(parts["sharedStrings"]))
        if "styles" in parts:
            self._formats = _format_codes(_tree(archive, parts["styles"]))
        sheets = {
            sheet.attrib["name"]: links[value][1]
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id") and sheet.get("state", "visible") == "visible"
        }
        if not sheets:
            raise TableError("The workbook has no visible sheet. Unhide the one with the table.")
        return sheets

    def _shown(self, stored: str, cell: dict[str, str]) -> str:
        match cell.get("t", "n"):
            case "s":
                return self._strings[int(stored)]
            case "b":
                return "TRUE" if stored in ("1", "true") else "FALSE"
            case "n":
                code = self._formats[int(cell.get("s", 0))] if self._formats else ""
                return number_formats.shown(stored, code, self._epoch)
        return stored

    @contextmanager
    def _archive(self) -> Iterator[ZipFile]:
        try:
            with ZipFile(self._path) as archive:
                yield archive
        except (*_DAMAGE, RuntimeError) as error:  # zipfile's error for a password
            raise TableError(
                "This is not a readable xlsx workbook: it is damaged, has a password or is in "
                "another format. Open it in a spreadsheet and save it as xlsx, with no password."
            ) from error


def _tree(archive: ZipFile, part: str) -> Element:
    if archive.getinfo(part).file_size > MOST_SMALL_PART_BYTES:
        raise TableError(TOO_LARGE)
    return fromstring(archive.read(part))


def _links(archive: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and path of each part that this one refers to, by id."""
    folder, name = posixpath.split(part)
    return {
        link.attrib["Id"]: (
            posixpath.basename(link.attrib["Type"]),
            posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/"),
        )
        for link in _tree(archive, posixpath.join(folder, "_rels", f"{name}.rels"))
    }


def _format_codes(styles: Element) -> list[str]:
    codes = dict(BUILTIN_FORMATS) | {
        int(custom.attrib["numFmtId"]): custom.attrib["formatCode"]
        for custom in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = styles.iterfind("{*}cellXfs/{*}xf")
    return [codes.get(int(style.get("numFmtId", 0)), "") for style in used]


def _cell(row: SheetRow, column: int, value: Value) -> str:
    x, number = row.prefix, digits(value)
    if isinstance(value, bool):
        kind, content = "b", f"<{x}v>{value:d}</{x}v>"
    elif number and (isinstance(value, float) or sum(map(str.isdigit, number)) <= EXCEL_DIGITS):
        kind, content = "n", f"<{x}v>{number}</{x}v>"
    else:
        text = escape((number or str(value))[:EXCEL_CELL_CHARACTERS])
        text = _UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
        kind, content = "inlineStr", f'<{x}is><{x}t xml:space="preserve">{text}</{x}t></{x}is>'
    return f'<{x}c r="{get_column_letter(column)}{row.number}" t="{kind}">{content}</{x}c>'
