"""Clears a SQLite file of the traces of deleted rows, in short steps.

`secure_delete` zeroes a deleted row, but a row that once moved may have left a copy in its old
page's "unallocated region" (https://sqlite.org/fileformat.html#b_tree_pages). SQLite never reads
that region, and no statement but VACUUM clears it, so this zeroes it in the file. No byte in use is
changed, so a step that is cut short does no harm.
"""

import os
import sqlite3
import struct
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

STEP_PAGES = 1024
BUSY_SECONDS = 0.05  # other writers wait meanwhile
# Overflow and free-list pages begin with a page number. Below this, none looks like a page type.
MAX_PAGES = 2**25
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}  # by the type of b-tree page

# Closing any descriptor of a file drops all of the process's locks on it, SQLite's included.
_to_close: dict[Path, list[int]] = {}


def unallocated(page: bytes) -> tuple[int, int]:
    """Where a b-tree page's unallocated region starts and ends. Any other page's is empty."""
    if not (header := _HEADER_BYTES.get(page[0])):
        return 0, 0
    cells, content = struct.unpack_from(">HH", page, 3)
    start, end = header + 2 * cells, content or 65536
    is_in_page = start <= end <= len(page)
    if not is_in_page or min(struct.unpack_from(f">{cells}H", page, header), default=end) < end:
        raise sqlite3.DatabaseError("database disk image is malformed")
    return start, end


class Scrubber:
    """Its methods raise sqlite3.OperationalError while the database is busy or the disk is full.

    SQLite renumbers pages as it balances a tree, so traces can move to where a pass has been. Each
    step therefore also clears the pages written since the last, which the log lists.
    """

    def __init__(self, path: Path) -> None:
        self._log = Path(f"{path}-wal")
        self._writer, self._reader = (
            sqlite3.connect(path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            for _ in range(2)
        )
        self._file = os.open(path, os.O_RDWR)
        self._next = 0  # pages are counted from 0
        self._written: set[int] = set()

    def close(self) -> None:
        """The descriptor stays open while any connection does, as the log's existence shows."""
        self._reader.close()
        self._writer.close()
        _to_close.setdefault(self._log, []).append(self._file)
        if not self._log.exists():
            for file in _to_close.pop(self._log, ()):
                os.close(file)

    def rewind(self) -> None:
        """End a pass, finished or not."""
        self._reader.rollback()
        self._next, self._written = 0, set()

    def empty_log(self) -> None:
        if self._pragma("wal_checkpoint(truncate)"):
            raise sqlite3.OperationalError("database is locked")

    def step(self) -> bool:
        """Clear some more pages. False means that the pass is finished."""
        self._writer.execute("begin immediate")
        with self._writer:
            pages, size = self._pragma("page_count"), self._pragma("page_size")
            if pages < MAX_PAGES and not self._pragma("auto_vacuum"):
                self._written.update(n for n in self._pages_in_log(size) if n < self._next)
                self._checkpoint()
                end = min(self._next + STEP_PAGES, pages)
                written = [n for n in self._written if n < pages]  # the file may have shrunk
                self._clear([*written, *range(self._next, end)], size)
                # A commit makes every connection drop its cached pages, which still have traces.
                self._pragma(f"user_version = {self._pragma('user_version')}")
                self._writer.commit()
                self._next, self._written = end, set()
                return end < pages
        self.rewind()
        self._writer.execute("vacuum")  # this file's pages cannot be told apart
        return False

    def _checkpoint(self) -> None:
        """Move the whole log to the file, which nobody then writes to until we free the lock."""
        self._reader.rollback()
        deadline = time.monotonic() + BUSY_SECONDS
        try:
            while time.monotonic() < deadline:
                ((is_busy, logged, moved),) = self._reader.execute("pragma wal_checkpoint(passive)")
                if not is_busy and 0 <= logged == moved:
                    return
                time.sleep(0.002)  # for readers of an older snapshot
            raise sqlite3.OperationalError("database is locked")
        finally:  # while this reader stays, the log keeps every page that is written
            self._reader.execute("begin")
            self._reader.execute("pragma user_version").fetchall()

    def _pages_in_log(self, size: int) -> Iterator[int]:
        """See https://sqlite.org/fileformat.html#wal_file_format."""
        with self._log.open("rb", buffering=0) as log:
            salt = log.read(32)[16:24]
            while len(frame := log.read(24)) == 24 and frame[8:16] == salt:
                yield int.from_bytes(frame[:4]) - 1
                log.seek(size, os.SEEK_CUR)

    def _clear(self, numbers: Iterable[int], size: int) -> None:
        for number in numbers:
            page = os.pread(self._file, size, number * size)
            start, end = unallocated(page)
            if page[start:end] != (zeros := bytes(end - start)):
                os.pwrite(self._file, zeros, number * size + start)
        os.fsync(self._file)

    def _pragma(self, name: str) -> int:
        rows = self._writer.execute(f"pragma {name}").fetchall()
        return int(rows[0][0]) if rows else 0
