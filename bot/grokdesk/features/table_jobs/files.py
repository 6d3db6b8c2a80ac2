"""A job's table, from a file into the database and back, a piece at a time."""

import asyncio
import itertools
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from grokdesk.errors import TableError
from grokdesk.features.table_jobs.formats import Area, Table, Value
from grokdesk.features.table_jobs.plan import Plan
from grokdesk.features.table_jobs.spec import JobError
from grokdesk.features.table_jobs.store.job_rows import PAGE_ROWS, Row
from grokdesk.features.table_jobs.store.jobs import Job
from grokdesk.store import Store

PIECE_BYTES = 2**20
UNFINISHED = "Not finished when the job ended."


async def open_table(file: Path, name: str, encoding: str | None, area: Area | None) -> Table:
    try:
        return await asyncio.to_thread(Table, file, name=name, encoding=encoding, area=area)
    except TableError as error:
        raise JobError(str(error)) from error


async def take_in(
    store: Store, id: str, file: Path, table: Table, redact: Callable[[str], str]
) -> None:
    """The file is kept whole, to be returned. Its rows are for the model, and so are masked."""
    with file.open("rb") as original:
        for number, piece in enumerate(iter(lambda: original.read(PIECE_BYTES), b"")):
            await store.jobs.add_piece(id, number, piece)
    masked = ({redact(name): redact(cell) for name, cell in row.items()} for row in table.rows())
    rows = itertools.starmap(Row, enumerate(masked, start=1))
    while page := await asyncio.to_thread(lambda: list(itertools.islice(rows, PAGE_ROWS))):
        await store.job_rows.add(id, page)


async def write_original(store: Store, id: str, target: Path) -> None:
    with target.open("wb") as copy:
        number = 0
        while piece := await store.jobs.piece(id, number):
            copy.write(piece)
            number += 1


async def write_result(store: Store, job: Job, plan: Plan, target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as values:
        original = Path(folder, "original")
        await write_original(store, job.id, original)
        async for page in store.job_rows.pages(job.id):
            values.writelines(json.dumps(values_of(plan, row)) + "\n" for row in page)
        values.seek(0)
        table = await open_table(original, job.name, plan.encoding, plan.area)
        try:
            await asyncio.to_thread(table.write, target, plan.columns, map(json.loads, values))
        except TableError as error:
            raise JobError(str(error)) from error


def values_of(plan: Plan, row: Row) -> list[Value]:
    why = {"done": "", "failed": row.error}.get(row.state, UNFINISHED)
    return [*(row.values.get(name, "") for name in plan.columns[:-1]), why]
