"""CSV, TSV and JSON Lines. Each line is written back as it was, with the new values added."""

import codecs
import csv
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from grokdesk.cells import as_text
from grokdesk.errors import TableError
from grokdesk.features.table_jobs.formats.layout import ROWS_SAMPLED, Layout
from grokdesk.features.table_jobs.formats.source import (
    MAX_ROW_CHARACTERS,
    Area,
    Value,
    check_size,
    plain_number,
)

BOM = "\ufeff"
_FIX = (
    'Save it as UTF-8 (in Excel, "CSV UTF-8"), or name its encoding, such as cp1252 or utf-16 '
    "(--encoding on the command line)."
)

SEPARATORS = ",;\t|"
_DECLARED = re.compile(rf"{BOM}?sep=([^\r\n\"])[\r\n]", re.IGNORECASE)
_NEEDS_QUOTES = re.compile(r'[",;\t|\r\n]')
# 1,234 and 1.234 could be thousands, so they say nothing about the decimal mark.
_DECIMAL = re.compile(r"\W*\d+(?:[.,\s']\d{3})*([.,])(?:\d{1,2}|\d{4,})\W*")
csv.field_size_limit(MAX_ROW_CHARACTERS)
_AS_SPELLED = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def lines(path: Path, encoding: str | None) -> Iterator[str]:
    """The file's lines, with their endings."""
    try:
        with path.open(encoding=codec(encoding), newline="") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARACTERS), ""), 1):
                if "\0" in line:
                    raise TableError(f"Line {number:,} has a NUL character. {_FIX}")
                if len(line) == MAX_ROW_CHARACTERS:
                    raise TableError(
                        f"Line {number:,} reaches {MAX_ROW_CHARACTERS:,} characters. Shorten it."
                    )
                yield line
    except UnicodeError:
        raise TableError(f"The file is not {encoding or 'UTF-8'} text. {_FIX}") from None
    except LookupError:
        raise TableError(f"{encoding} is not an encoding. Try utf-8, cp1252 or utf-16.") from None


def codec(encoding: str | None) -> str:
    """UTF-8's BOM is read as a character, so the output has one only if the input did."""
    return codecs.lookup(encoding or "utf-8").name.removesuffix("-sig")


class Record(NamedTuple):
    number: int  # as a spreadsheet counts, where a cell of several lines is in one row
    line: int
    cells: list[str]  # up to the last that is not empty
    spare: int  # the empty ones after it, which a spreadsheet saves for painted cells
    raw: str

    @property
    def label(self) -> str:
        return f"{'Line' if self.line == self.number else 'Row'} {self.number:,}"


class Delimited:
    """A CSV or TSV file."""

    def __init__(self, path: Path, encoding: str | None, usual_separator: str, area: Area) -> None:
        self._path, self._encoding = path, encoding
        self._declared = _DECLARED.match(next(lines(path, encoding), ""))
        self._separator = self._declared[1] if self._declared else self._choose(usual_separator)
        marks: Counter[str] = Counter()
        self._layout = layout = Layout(self._counting_marks(marks), area)
        self.header, self.count, self.notes = layout.header, layout.count, layout.notes
        self.doubts = layout.doubts
        self.sheet: str | None = None
        self._mark = "," if marks[","] > marks["."] else "."
        if len(marks) > 1 or self._mark == "," or (not marks and self._separator == ";"):
            mark = "comma" if self._mark == "," else "point"
            self.notes.append(f"New numbers are written with a decimal {mark}.")

    def rows(self) -> Iterator[list[str]]:
        return self._layout.data(self._records(self._separator))

    def write(self, out: BinaryIO, names: list[str], values: Iterator[Sequence[Value]]) -> None:
        # A character that the file's encoding lacks must not cost a finished job its results.
        writer = codecs.getwriter(codec(self._encoding))(out, "backslashreplace")
        for record in self._records(self._separator):
            body = record.raw.rstrip("\r\n")
            added = [self._cell(value) for value in self._layout.addition(record, names, values)]
            ending = record.raw[len(body) :]
            if added:
                padding = [""] * (self._layout.width - len(record.cells))
                body = body.rsplit(self._separator, record.spare)[0]
                body = self._separator.join([body, *padding, *added])
            writer.write(body + ending)

    def _cell(self, value: Value) -> str:
        if number := plain_number(value):
            text = number.replace(".", self._mark)
            quote = self._separator in text
        else:
            text = str(value).upper() if isinstance(value, bool) else as_text(value)
            quote = self._separator in text or bool(_NEEDS_QUOTES.search(text))
        return '"' + text.replace('"', '""') + '"' if quote else text

    def _records(self, separator: str) -> Iterator[Record]:
        raw: list[str] = []

        def remembered() -> Iterator[str]:
            for index, line in enumerate(lines(self._path, self._encoding)):
                raw.append(line)
                if index == 0:
                    line = "" if self._declared else line.removeprefix(BOM)
                yield line

        line = 1
        reader = csv.reader(remembered(), delimiter=separator, strict=True, skipinitialspace=True)
        try:
            for number, cells in enumerate(reader, 1):
                width = len(cells)
                while cells and not cells[-1]:
                    cells.pop()
                yield Record(number, line, cells, width - len(cells), "".join(raw))
                line += len(raw)
                raw.clear()
        except csv.Error:
            raise TableError(
                f"Line {line:,} has a quoted cell that does not end properly. Close the quote "
                'just before the separator, and double any quote inside the cell ("").'
            ) from None

    def _counting_marks(self, marks: Counter[str]) -> Iterator[Record]:
        for record in self._records(self._separator):
            marks.update(match[1] for match in map(_DECIMAL.fullmatch, record.cells) if match)
            yield record

    def _choose(self, usual: str) -> str:
        fits = {separator: self._fit(separator) for separator in SEPARATORS}
        best = [separator for separator, fit in fits.items() if fit == max(fits.values())]
        if fits[best[0]] == (0, 0) or (usual == "\t" and fits[usual] != (0, 0)):
            return usual
        if len(best) > 1:
            raise TableError(
                f"The separator could be {best[0]!r} or {best[1]!r}. Say which in a new first "
                f"line, such as sep={best[1]}"
            )
        return best[0]

    def _fit(self, separator: str) -> tuple[int, int]:
        """How many of the first rows this separator splits alike, and into how many cells."""
        widths: list[int] = []
        with suppress(TableError):  # the full reading reports a fault that is really there
            for record in islice(self._records(separator), ROWS_SAMPLED):
                if any(record.cells):
                    widths.append(len(record.cells) + record.spare)
        split = Counter(width for width in widths if width > 1)
        if not split or (widths[0] == 1 and split.total() * 2 < len(widths)):
            return 0, 0
        return max((rows, width) for width, rows in split.items())


class JsonLines:
    """A JSON Lines file. New members go before each object's closing brace."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self._path, self._encoding = path, encoding
        self.count = 0
        self.notes: list[str] = []
        self.doubts: list[str] = []
        self.sheet: str | None = None
        keys: dict[str, str] = {}
        for _, members in self._objects():
            if members is not None:
                keys |= members
                self.count += 1
                check_size(self.count, len(keys))
        self.header = list(keys)

    def rows(self) -> Iterator[list[str]]:
        for _, members in self._objects():
            if members is not None:
                yield [members.get(key, "") for key in self.header]

    def write(self, out: BinaryIO, names: list[str], values: Iterator[Sequence[Value]]) -> None:
        writer = codecs.getwriter(codec(self._encoding))(out, "backslashreplace")
        for line, members in self._objects():
            if members is not None:
                head, brace, end = line.rpartition("}")
                pairs = zip(names, next(values), strict=True)
                added = ", ".join(f"{self._json(key)}: {self._json(value)}" for key, value in pairs)
                line = head + (", " if members and added else "") + added + brace + end
            writer.write(line)

    def _json(self, value: Value) -> str:
        plain = value if value is None or isinstance(value, bool) else str(value)
        return plain_number(value) or json.dumps(
            plain, ensure_ascii=codec(self._encoding) != "utf-8"
        )

    def _objects(self) -> Iterator[tuple[str, dict[str, str] | None]]:
        for number, line in enumerate(lines(self._path, self._encoding), 1):
            text = line.removeprefix(BOM).strip()
            try:
                members = _members(text) if text else None
            except (ValueError, RecursionError) as error:
                raise TableError(
                    f"Line {number:,} is not a JSON object ({getattr(error, 'msg', error)}). "
                    "Put one whole object on each line, with no commas between lines."
                ) from None
            yield line, members


def _members(text: str) -> dict[str, str]:
    found = _AS_SPELLED.decode(text)
    if not isinstance(found, dict):
        raise ValueError("it does not start with {")
    if any(isinstance(value, list | dict) for value in found.values()):
        # Inside a nested value, numbers must not turn into quoted strings.
        found |= {k: v for k, v in json.loads(text).items() if isinstance(v, list | dict)}
    return {key: _shown(value) for key, value in found.items()}


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)
