"""A text file's lines, kept whole so that they can be written back as they were."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from grokdesk.errors import TableError
from grokdesk.features.table_jobs.formats.source import MAX_ROW_CHARACTERS

BOM = "\ufeff"
_FIX = (
    'Save it as UTF-8 (in Excel, "CSV UTF-8"), or name its encoding, such as cp1252 or utf-16 '
    "(--encoding on the command line)."
)


def lines(path: Path, encoding: str | None) -> Iterator[str]:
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
