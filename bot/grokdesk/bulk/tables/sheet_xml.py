"""Stream a workbook's large parts, noting the byte at which each row can take new cells."""

import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.parsers import expat

from openpyxl.utils.cell import column_index_from_string

from grokdesk.bulk.tables.source import MOST_ROW_CHARACTERS, check_size
from grokdesk.errors import TableError

CHUNK = 1 << 16
MOST_SHARED_BYTES = 50_000_000
_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2}|FFF[EF])_")


@dataclass
class SheetRow:
    number: int
    prefix: str  # of the XML namespace, such as "x:"
    end: int = 0  # the offset of the closing tag
    cells: list[str] = field(default_factory=list)


class _Part:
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
            if len(self._text) > MOST_ROW_CHARACTERS:
                raise TableError(f"A cell has over {MOST_ROW_CHARACTERS:,} characters. Shorten it.")

    def _refuse_doctype(self, *_: object) -> None:
        raise ValueError("entities could unpack without limit")


class SharedStrings(_Part):
    """Packed end to end: a str for each would take several times the memory."""

    def __init__(self) -> None:
        super().__init__()
        self._packed = bytearray()
        self._edges = array("I", [0])

    def load(self, stream: IO[bytes]) -> None:
        for _ in self.feed(stream):
            if len(self._packed) + self._edges.itemsize * len(self._edges) > MOST_SHARED_BYTES:
                raise TableError("The workbook holds too much text. Save the sheet as CSV.")

    def closed(self, tag: str) -> None:
        if tag == "si":
            self._packed += self.take_text().encode()
            self._edges.append(len(self._packed))

    def __getitem__(self, index: int) -> str:
        return self._packed[self._edges[index] : self._edges[index + 1]].decode()


class Sheet(_Part):
    def __init__(self, shown: Callable[[str, dict[str, str]], str]) -> None:
        super().__init__()
        self.uncalculated = 0
        self._shown = shown
        self._row = SheetRow(0, "")
        self._cell: dict[str, str] = {}
        self._formula = False
        self._finished: list[SheetRow] = []

    def rows(self, stream: IO[bytes]) -> Iterator[SheetRow]:
        for _ in self.feed(stream):
            yield from self._finished
            self._finished.clear()

    def opened(self, tag: str, prefix: str, attributes: dict[str, str]) -> None:
        if tag == "c":
            self._cell, self._formula = attributes, False
        elif tag == "f":
            self._formula = True
        elif tag == "row":
            self._row = SheetRow(int(attributes.get("r", self._row.number + 1)), prefix)

    def closed(self, tag: str) -> None:
        if tag == "c":
            cells, text = self._row.cells, self.take_text()
            if letters := self._cell.get("r", "").rstrip("0123456789"):
                cells += [""] * (column_index_from_string(letters) - 1 - len(cells))
            cells.append(self._shown(text, self._cell) if text else "")
            check_size(0, len(cells))
            self.uncalculated += self._formula and not text and self._cell.get("t") != "str"
        elif tag == "row":
            self._row.end = self.parser.CurrentByteIndex
            self._finished.append(self._row)
