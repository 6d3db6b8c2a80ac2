"""One way to read and extend a table, whatever its format."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from zipfile import is_zipfile

from grokdesk.documents import format_of
from grokdesk.errors import FileUnreadable, TableError
from grokdesk.features.table_jobs.formats.source import (
    MAX_BYTES,
    Area,
    Source,
    Value,
    atomic_write,
    make_unique,
)
from grokdesk.features.table_jobs.formats.text import BOM, Delimited, JsonLines, lines

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson")
_SAVE_AS = f"Save it as one of {', '.join(SUFFIXES)}."


class Table:
    """Opening reads the whole file once, so that a fault shows before any work is paid for."""

    def __init__(
        self,
        path: Path,
        *,
        name: str | None = None,
        encoding: str | None = None,
        area: Area | None = None,
        guess: bool = False,
    ) -> None:
        """Doubt about the header or a total is an error, or with `guess` a note."""
        name = name or path.name
        self._path, self.area = path, area or Area()
        try:
            self._version = _version(path)
            self._source = _open(path, name, encoding, self.area)
        except OSError as error:
            raise TableError(f"Cannot read {name}: {error.strerror}.") from error
        self.count, self.sheet = self._source.count, self._source.sheet
        if not self.count:
            raise TableError(f"{name} has no data rows. It needs a header and at least one row.")
        if self._source.doubts and not guess:
            where = f'In sheet "{self.sheet}": ' if self.sheet else ""
            raise TableError(where + " ".join(self._source.doubts))
        names = [title.strip() or f"Column {n}" for n, title in enumerate(self._source.header, 1)]
        self.header = make_unique(names)
        self.notes = (
            self._source.notes
            + self._source.doubts
            + [
                f'Column {n} has an empty or repeated name, so it goes by "{new}".'
                for n, (old, new) in enumerate(
                    zip(self._source.header, self.header, strict=True), 1
                )
                if old.strip() != new
            ]
        )

    def rows(self) -> Iterator[dict[str, str]]:
        """The data rows in order, as the text that a person sees."""
        self._check_unchanged()
        for cells in self._source.rows():
            yield dict(zip(self.header, cells, strict=True))

    def write(
        self, target: Path, columns: Sequence[str], values: Iterable[Sequence[Value]]
    ) -> None:
        """Write the original with `columns` added. `target` is replaced whole, or not at all."""
        names = make_unique(columns, self.header)
        rows = self._one_for_each_row(values, len(names))
        with atomic_write(target) as out:
            self._check_unchanged()
            self._source.write(out, names, rows)
            if next(rows, None) is not None:
                raise TableError(f"There are more results than the {self.count:,} rows.")

    def _one_for_each_row(
        self, values: Iterable[Sequence[Value]], width: int
    ) -> Iterator[Sequence[Value]]:
        given = 0
        for given, row in enumerate(values, 1):
            if len(row) != width:
                raise TableError(f"Result {given:,} has {len(row)} values for {width} columns.")
            yield row
        if given < self.count:
            raise TableError(f"There are {given:,} results for {self.count:,} rows.")

    def _check_unchanged(self) -> None:
        if _version(self._path) != self._version:
            raise TableError("The table changed after it was opened. Start again.")


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _open(path: Path, name: str, encoding: str | None, area: Area) -> Source:
    if path.stat().st_size > MAX_BYTES:
        raise TableError(f"The file is over {MAX_BYTES // 10**6} MB. Split it into parts.")
    if is_zipfile(path):
        from grokdesk.features.table_jobs.formats import workbook  # openpyxl is slow to import

        workbook.check_unpacked_size(path)
    try:
        with path.open("rb") as file:
            kind = format_of(file)
    except FileUnreadable as reason:
        if not encoding:  # text in a wide encoding can look like anything
            raise TableError(f"{name} is not a table that I can read: {reason}.") from None
        kind = "text"
    if kind == "xlsx":
        return workbook.Workbook(path, area)
    if kind != "text":
        raise TableError(f"{name} is really {kind.upper()}, not a table. {_SAVE_AS}")
    if area.sheet is not None:
        raise TableError(f"{name} is not a workbook, so it has no sheets. Name none.")
    return _text_table(path, name, encoding, area)


def _text_table(path: Path, name: str, encoding: str | None, area: Area) -> Source:
    suffix = Path(name).suffix.lower()
    start = next(filter(None, (line.strip(BOM).strip() for line in lines(path, encoding))), "")
    if start.startswith("{\\rtf"):
        raise TableError(f"{name} is really RTF, not a table. {_SAVE_AS}")
    is_json = start.startswith('{"') and not area.literal
    if is_json or (suffix in (".jsonl", ".ndjson")):
        if area.header_row or area.header_rows or area.last_row:
            raise TableError("JSON Lines has no header row or last row to name.")
        return JsonLines(path, encoding)
    source = Delimited(path, encoding, "\t" if suffix in (".tsv", ".txt") else ",", area)
    # Any text passes for one column, so under another name it must show that it is a table.
    if suffix not in (".csv", ".tsv", ".txt") and not (source.count and len(source.header) > 1):
        what = "a readable xlsx workbook" if suffix == ".xlsx" else "a table file"
        raise TableError(f"{name} is not {what}: it holds plain text. {_SAVE_AS}")
    return source
