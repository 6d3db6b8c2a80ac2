"""One way to read and extend a table, whatever its format."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from grokdesk.bulk.tables.delimited import Delimited
from grokdesk.bulk.tables.json_lines import JsonLines
from grokdesk.bulk.tables.source import MOST_BYTES, Source, Value, told_apart
from grokdesk.errors import TableError

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson")


class Table:
    """Opening reads the whole file once, so that a fault shows before any work is paid for."""

    def __init__(self, path: Path, *, name: str | None = None, encoding: str | None = None) -> None:
        name = name or path.name
        self._path = path
        try:
            self._version = _version(path)
            self._source = _open(path, Path(name).suffix.lower(), encoding)
        except OSError as error:
            raise TableError(f"Cannot read {name}: {error.strerror}.") from error
        self.count = self._source.count
        if not self.count:
            raise TableError(f"{name} has no data rows. It needs a header and at least one row.")
        names = [title.strip() or f"Column {n}" for n, title in enumerate(self._source.header, 1)]
        self.header = told_apart(names)
        self.notes = self._source.notes + [
            f'Column {n} has an empty or repeated name, so it goes by "{new}".'
            for n, (old, new) in enumerate(zip(self._source.header, self.header, strict=True), 1)
            if old.strip() != new
        ]

    def rows(self) -> Iterator[dict[str, str]]:
        """The data rows in order, as the text that a person sees."""
        self._check_unchanged()
        for cells in self._source.rows():
            yield dict(zip(self.header, cells, strict=True))

    def write(
        self, target: Path, columns: Sequence[str], values: Iterable[Sequence[Value]]
    ) -> None:
        """Write the original with `columns` added. `target` is replaced whole, or not at all."""
        names = told_apart(columns, self.header)
        rows = self._one_for_each_row(values, len(names))
        try:
            self._check_unchanged()
            with TemporaryDirectory(dir=target.parent, prefix=".") as folder:
                draft = Path(folder, target.name)
                with draft.open("wb") as out:
                    self._source.write(out, names, rows)
                if next(rows, None) is not None:
                    raise TableError(f"There are more results than the {self.count:,} rows.")
                draft.replace(target)
        except OSError as error:
            raise TableError(f"Cannot write {target.name}: {error.strerror}.") from error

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


def _open(path: Path, suffix: str, encoding: str | None) -> Source:
    if suffix not in SUFFIXES:
        raise TableError(f"This is not a table file. Save it as one of {', '.join(SUFFIXES)}.")
    if path.stat().st_size > MOST_BYTES:
        raise TableError(f"The file is over {MOST_BYTES // 10**6} MB. Split it into parts.")
    if suffix == ".xlsx":
        return _workbook(path)
    if suffix in (".csv", ".tsv"):
        return Delimited(path, encoding, "\t" if suffix == ".tsv" else ",")
    return JsonLines(path, encoding)


def _workbook(path: Path) -> Source:
    from grokdesk.bulk.tables.workbook import Workbook  # openpyxl is slow to import

    return Workbook(path)
