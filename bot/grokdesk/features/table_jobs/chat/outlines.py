"""What the chat model is shown of a table too long to read: its header, a few rows, its count."""

import asyncio
import json
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from grokdesk.config import ManifestFile
from grokdesk.documents import Document
from grokdesk.errors import TableError
from grokdesk.features.table_jobs.files import offload
from grokdesk.features.table_jobs.formats import SUFFIXES, Table
from grokdesk.features.table_jobs.formats.source import MAX_BYTES
from grokdesk.features.table_jobs.settings import ACTION

READ_WHOLE_ROWS = 1000
SHOWN_ROWS = 5
SHOWN_CHARACTERS = 200  # of a cell
OTHER_SHEETS_CHARACTERS = 50_000


class TableOutlines:
    max_bytes = MAX_BYTES

    def __init__(self, manifest_file: ManifestFile) -> None:
        self._manifest_file = manifest_file

    def takes(self, name: str) -> bool:
        rule = self._manifest_file.current.actions.get(ACTION)
        return bool(rule and rule.enabled) and name.lower().endswith((*SUFFIXES, ".xlsm"))

    async def outline(self, name: str, content: bytes, *, fits: bool) -> tuple[str, str] | None:
        with TemporaryDirectory() as folder:
            file = Path(folder, "table")
            await asyncio.to_thread(file.write_bytes, content)
            try:
                return await offload(_outline, file, name, fits, self._manifest_file.secrets.redact)
            except TableError:
                return None  # it may still read as text, and a job would name the fault


def _outline(
    file: Path, name: str, fits: bool, redact: Callable[[str], str]
) -> tuple[str, str] | None:
    table = Table(file, name=name, guess=True)
    if fits and table.count <= READ_WHOLE_ROWS:
        return None
    first = [list(row.values()) for row in islice(table.rows(), SHOWN_ROWS)]
    what = f'Sheet "{table.sheet}" of {name}' if table.sheet else name
    remark = f"{what} has {table.count:,} rows. I read its header and the first {len(first)}."
    # Masked first, since a secret that is cut short would not be recognised.
    rows = ([_shortened(redact(cell)) for cell in row] for row in (table.header, *first))
    lines = [json.dumps(row, ensure_ascii=False) for row in rows]
    lines += [f"[For a job: {note}]" for note in table.notes]
    others = _other_sheets(file, table.sheet) if table.sheet else Document("")
    text = "\n".join([*lines, others.text]).rstrip()
    return redact(text), redact(" ".join([remark, *others.notes]))


def _shortened(cell: str) -> str:
    return cell if len(cell) <= SHOWN_CHARACTERS else f"{cell[:SHOWN_CHARACTERS]}… [cut off]"


def _other_sheets(file: Path, sheet: str) -> Document:
    from grokdesk.documents.sheets import read_sheets  # openpyxl is slow to import

    try:
        with file.open("rb") as workbook:
            return read_sheets(workbook, OTHER_SHEETS_CHARACTERS, skip=sheet)
    except Exception:  # whatever is wrong with them, the table itself was read
        return Document("", ("Its other sheets are damaged, and are left out.",))
