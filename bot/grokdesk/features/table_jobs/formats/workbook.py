"""xlsx. New cells are spliced into one sheet's XML, and every other part is copied."""

import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import copyfileobj
from typing import IO, BinaryIO
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from openpyxl.utils.cell import get_column_letter, range_boundaries

from grokdesk.documents.sheet_xml import CHUNK, Sheet, SheetRow
from grokdesk.documents.xlsx import RECALCULATE, TOO_LARGE, Book
from grokdesk.errors import TableError
from grokdesk.features.table_jobs.formats.layout import Layout
from grokdesk.features.table_jobs.formats.source import Area, Value, plain_number

MAX_UNPACKED_BYTES = 500_000_000
EXCEL_DIGITS = 15
EXCEL_CELL_CHARACTERS = 32_767

_DAMAGE = (BadZipFile, zlib.error, EOFError, ExpatError, ParseError, LookupError, ValueError)
_DIMENSION = re.compile(rb'(<(?:\w+:)?dimension ref="[A-Z]+\d+:)[A-Z]+')
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


class Workbook:
    def __init__(self, path: Path, area: Area) -> None:
        self._path = path
        with self._archive() as archive:
            self._book = book = Book(archive)
            for title in _candidates(book, area.sheet):
                self._part, sheet = book.sheets[title], book.parser()
                self._layout = layout = Layout(sheet.rows(archive.open(self._part)), area)
                if layout.count:
                    break
            kinds = {kind for kind, _ in book.related(archive, title).values()}
        self.sheet: str | None = title
        self.header, self.count, self.doubts = layout.header, layout.count, layout.doubts
        self.notes = [*layout.notes, *_hidden_content_notes(sheet, kinds, layout.top)]
        if others := [other for other in book.sheets if other != title]:
            why = "" if area.sheet else ", as the largest"
            note = f'Sheet "{title}" is used{why}. Not part of the job: {_listed(book, others)}.'
            self.notes.insert(0, note)

    def rows(self) -> Iterator[list[str]]:
        with self._archive() as archive:
            yield from self._layout.data(self._book.parser().rows(archive.open(self._part)))

    def write(self, out: BinaryIO, names: list[str], values: Iterator[Sequence[Value]]) -> None:
        with ZipFile(self._path) as archive, ZipFile(out, "w", ZIP_DEFLATED) as copy:
            for part in archive.namelist():
                with archive.open(part) as old, copy.open(part, "w") as new:
                    if part == self._part:
                        rows = self._book.parser().rows(archive.open(part))
                        self._splice(old, new, rows, names, values)
                        _widen_filters(old, new, self._layout.width, len(names))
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
        edge = width + len(names)
        last_column = get_column_letter(edge).encode()
        for row in rows:
            if not (added := self._layout.addition(row, names, values)):
                continue
            # The new cells replace any styled blanks in their columns, and keep the style.
            start = next((blank.start for blank in row.blanks if blank.column > width), row.end)
            stop = next((blank.start for blank in row.blanks if blank.column > edge), row.end)
            while copied < start:
                chunk = old.read(min(CHUNK, start - copied))
                # Some readers stop at the stated size, and would miss the new columns.
                new.write(chunk if copied else _DIMENSION.sub(rb"\1" + last_column, chunk))
                copied += len(chunk)
            copied += len(old.read(stop - start))
            styles = {
                blank.column: self._book.style_for_new_cell(blank.style) for blank in row.blanks
            }
            cells = (_cell(row, n, each, styles.get(n)) for n, each in enumerate(added, width + 1))
            new.write("".join(cells).encode(errors="backslashreplace"))

    @contextmanager
    def _archive(self) -> Iterator[ZipFile]:
        try:
            with ZipFile(self._path) as archive:
                yield archive
        except (*_DAMAGE, RuntimeError) as error:  # zipfile's error for a password
            raise TableError(
                "This is not a readable xlsx workbook: it is damaged. Open it in a spreadsheet "
                "and save it again."
            ) from error


def _widen_filters(old: IO[bytes], new: IO[bytes], width: int, added: int) -> None:
    """Copy the sheet's end. Sorting by a filter would leave any column outside it behind."""
    was, now = (get_column_letter(column).encode() for column in (width, width + added))
    edge = re.compile(rb'(<(?:\w+:)?(?:autoFilter|sortState) [^>]*?ref="[A-Z]+\d+:)%b(?=\d)' % was)
    rest = b""
    while chunk := old.read(CHUNK):
        whole, bracket, rest = (rest + chunk).rpartition(b">")
        new.write(edge.sub(rb"\1" + now, whole + bracket))
    new.write(rest)


def check_unpacked_size(path: Path) -> None:
    with suppress(*_DAMAGE, RuntimeError), ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise TableError(TOO_LARGE)


def _candidates(book: Book, named: str | None) -> list[str]:
    """The sheets to try, largest first: a cover or a page of notes often precedes the table."""
    if named is not None:
        wanted = named.strip().casefold()
        if found := [title for title in book.sheets if title.strip().casefold() == wanted]:
            return found
        raise TableError(f'There is no sheet "{named}", only {_listed(book, list(book.sheets))}.')
    if visible := [title for title in book.sheets if title not in book.hidden]:
        return sorted(visible, key=lambda title: -book.sizes[title])
    raise TableError("The workbook has no visible sheet. Name the one with the table.")


def _listed(book: Book, titles: list[str]) -> str:
    return ", ".join(f'"{t}" (hidden)' if t in book.hidden else f'"{t}"' for t in titles)


def _hidden_content_notes(sheet: Sheet, related: set[str], header_row: int) -> Iterator[str]:
    """Notes on where the rows differ from what a person sees in the sheet."""
    if sheet.uncalculated:
        yield (
            f"Formulas with no saved result read as empty: {sheet.uncalculated:,}. {RECALCULATE}"
        )
    if sheet.hidden_rows:
        yield f"Hidden or filtered rows are included: {sheet.hidden_rows:,}."
    for cells in sheet.merged:
        _, top, _, bottom = range_boundaries(cells)
        if header_row < (top or 0) < (bottom or 0):
            yield f"A merged cell, such as {cells}, gives its value only to its first row."
            break
    things = {"comments": "comments", "hyperlink": "links' addresses", "drawing": "drawings"}
    if unseen := [thing for kind, thing in things.items() if kind in related]:
        yield f"Grok does not see the sheet's {', '.join(unseen)}."


def _cell(row: SheetRow, column: int, value: Value, style: int | None) -> str:
    x, number = row.prefix, plain_number(value)
    if value is None:
        kind, content = "n", ""
    elif isinstance(value, bool):
        kind, content = "b", f"<{x}v>{value:d}</{x}v>"
    elif number and (isinstance(value, float) or sum(map(str.isdigit, number)) <= EXCEL_DIGITS):
        kind, content = "n", f"<{x}v>{number}</{x}v>"
    else:
        text = escape((number or str(value))[:EXCEL_CELL_CHARACTERS])
        text = _UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
        kind, content = "inlineStr", f'<{x}is><{x}t xml:space="preserve">{text}</{x}t></{x}is>'
    styled = f' s="{style}"' if style else ""
    return f'<{x}c r="{get_column_letter(column)}{row.number}"{styled} t="{kind}">{content}</{x}c>'
