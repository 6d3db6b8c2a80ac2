"""Reads and writes a job's table file, in a worker process if it is large."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar
from zipfile import is_zipfile

from grokdesk.documents.worker import run_in_process
from grokdesk.errors import TableError
from grokdesk.features.table_jobs.formats import Area, Table

P = ParamSpec("P")
T = TypeVar("T")

MAX_THREAD_BYTES = 50_000  # text this short is read sooner than a process starts


@dataclass(frozen=True)
class Summary:
    """What a job's plan needs to know of its table."""

    header: list[str]
    count: int
    notes: list[str]
    area: Area


async def offload(
    function: Callable[Concatenate[Path, P], T], file: Path, /, *args: P.args, **kwargs: P.kwargs
) -> T:
    """Call a function of a table file without slowing the event loop."""
    if not await asyncio.to_thread(_is_heavy, file):
        return await asyncio.to_thread(function, file, *args, **kwargs)
    try:
        return await run_in_process(function, file, *args, **kwargs)
    except MemoryError:
        raise TableError("The table is too large to work on. Split it into parts.") from None


def extract_rows(
    file: Path,
    name: str,
    encoding: str | None,
    area: Area | None,
    redact: Callable[[str], str],
    target: Path,
) -> Summary:
    """Write the table's rows to `target`, redacted, as JSON Lines."""
    table = Table(file, name=name, encoding=encoding, area=area)
    names = list(map(redact, table.header))
    with target.open("w") as lines:
        for row in table.rows():
            print(json.dumps(dict(zip(names, map(redact, row.values()), strict=True))), file=lines)
    return Summary(table.header, table.count, table.notes, table.area)


def add_columns(
    file: Path,
    name: str,
    encoding: str | None,
    area: Area,
    columns: Sequence[str],
    values: Path,
    target: Path,
) -> None:
    """Write the table to `target` with new columns, whose `values` are JSON Lines."""
    table = Table(file, name=name, encoding=encoding, area=area)
    with values.open() as lines:
        table.write(target, columns, map(json.loads, lines))


def _is_heavy(file: Path) -> bool:
    # A small workbook can unpack to any size. `Table` explains a file that is missing.
    return file.is_file() and (file.stat().st_size > MAX_THREAD_BYTES or is_zipfile(file))
