"""Stream a workbook's large parts, noting the byte at which each row can take new cells."""

import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO, NamedTuple
from xml.parsers import expat

from openpyxl.utils.cell import column_index_from_string

from grokdesk.errors import TableError

CHUNK = 1 << 16
MAX_CELL_CHARACTERS = 1_000_000
EXCEL_COLUMNS = 16_384
MAX_SHARED_BYTES = 50_000_000
_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2}|FFF[EF])_")


class Blank(NamedTuple):
    """A cell that has a style and nothing else."""

    column: int
    start: int  # the offset of its tag
    style: int


@dataclass
class SheetRow:
    number: int
    prefix: str  # of the XML namespace, such as "x:"
    end: int = 0  # the offset of the closing tag
    cells: list[str] = field(default_factory=list)  # up to the last value or formula
    blanks: list[Blank] = field(default_factory=list)

    @property
    def label(self) -> str:
        return f"Row {self.number:,}"


class _StreamParser:
    """Gathers the text of <t> and <v> elements, leaving out phonetic guides."""

    def __init__(self) -> None:
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._characters
        self.parser.StartDoctypeDeclHandler = self._refuse_doctype
        self._text = ""
        self._in_text = self._in_guide = False

    def feed(self, stream: IO[bytes]) -> Iterator[None]:
        while chunk := stream.read(CHUNK):
            self.parser.Parse(chunk)
            yield
        self.parser.Parse(b"", True)
        yield

    def take_text(self) -> str:
        text, self._text = self._text, ""
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text

    def opened(self, tag: str, prefix: str, attributes: dict[str, str]) -> None:
        """Any other element starts."""

    def closed(self, tag: str) -> None:
        """Any other element ends."""

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        if tag in ("t", "v"):
            self._in_text = not self._in_guide
        elif tag == "rPh":
            self._in_guide = True
        else:
            self.opened(tag, name.removesuffix(tag), attributes)

    def _end(self, name: str) -> None:
        tag = name.rpartition(":")[2]
        if tag in ("t", "v"):
            self._in_text = False
        elif tag == "rPh":
            self._in_guide = False
        else:
            self.closed(tag)

    def _characters(self, text: str) -> None:
        if self._in_text:
            self._text += text
            if len(self._text) > MAX_CELL_CHARACTERS:
                raise TableError(f"A cell has over {MAX_CELL_CHARACTERS:,} characters. Shorten it.")

    def _refuse_doctype(self, *_: object) -> None:
        raise ValueError("entities could unpack without limit")


class SharedStrings(_StreamParser):
    """Packed end to end: a str for each would take several times the memory."""

    def __init__(self) -> None:
        super().__init__()
        self._packed = bytearray()
        self._edges = array("I", [0])

    def load(self, stream: IO[bytes]) -> None:
        for _ in self.feed(stream):
            if len(self._packed) + self._edges.itemsize * len(self._edges) > MAX_SHARED_BYTES:
                raise TableError("The workbook holds too much text. Save the sheet as CSV.")

    def closed(self, tag: str) -> None:
        if tag == "si":
            self._packed += self.take_text().encode()
            self._edges.append(len(self._packed))

    def __getitem__(self, index: int) -> str:
        return self._packed[self._edges[index] : self._edges[index + 1]].decode()


class Sheet(_StreamParser):
    """A formula with no saved result reads as empty, or with `spell_formulas` as itself."""

    def __init__(
        self, shown: Callable[[str, dict[str, str]], str], *, spell_formulas: bool = False
    ) -> None:
        super().__init__()
        self.uncalculated = self.hidden_rows = 0
        self.merged: list[str] = []  # ranges, such as A1:B1
        self.links: dict[str, str] = {}  # a relationship's id, by cell
        self._display_text, self._spell_formulas = shown, spell_formulas
        self._row = SheetRow(0, "")
        self._row_is_hidden = False
        self._cell: dict[str, str] = {}
        self._column = self._cell_start = 0
        self._formula: str | None = None
        self._finished: list[SheetRow] = []

    def rows(self, stream: IO[bytes]) -> Iterator[SheetRow]:
        for _ in self.feed(stream):
            yield from self._finished
            self._finished.clear()

    def opened(self, tag: str, prefix: str, attributes: dict[str, str]) -> None:
        if tag == "c":
            self._cell, self._formula = attributes, None
            self._cell_start = self.parser.CurrentByteIndex
        elif tag == "f":
            self._in_text = True
        elif tag == "row":
            self._row = SheetRow(int(attributes.get("r", self._row.number + 1)), prefix)
            self._column, self._row_is_hidden = 0, attributes.get("hidden") in ("1", "true")
        elif tag == "mergeCell":
            self.merged.append(attributes["ref"])
        elif tag == "hyperlink":
            ids = (value for key, value in attributes.items() if key.endswith(":id"))
            self.links[attributes["ref"]] = next(ids, "")

    def closed(self, tag: str) -> None:
        if tag == "c":
            self._add_cell(self.take_text())
        elif tag == "f":
            self._formula, self._in_text = self.take_text(), False
        elif tag == "row":
            self._row.end = self.parser.CurrentByteIndex
            self.hidden_rows += self._row_is_hidden and any(self._row.cells)
            self._finished.append(self._row)

    def _add_cell(self, stored: str) -> None:
        row, letters = self._row, self._cell.get("r", "").rstrip("0123456789")
        self._column = column_index_from_string(letters) if letters else self._column + 1
        if self._column > EXCEL_COLUMNS or len(row.cells) + len(row.blanks) > 2 * EXCEL_COLUMNS:
            raise ValueError("no spreadsheet has so many columns")
        text = self._display_text(stored, self._cell) if stored else ""
        if not text and self._formula is None:
            row.blanks.append(Blank(self._column, self._cell_start, int(self._cell.get("s", 0))))
            return
        if not stored and self._cell.get("t") != "str":
            self.uncalculated += 1
            text = f"[={self._formula}, not calculated]" if self._spell_formulas else ""
        row.cells += [""] * (self._column - 1 - len(row.cells))
        row.cells.append(text)
