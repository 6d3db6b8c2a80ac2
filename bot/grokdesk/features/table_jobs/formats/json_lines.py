"""JSON Lines. New members are spliced in before each object's closing brace."""

import codecs
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from grokdesk.errors import TableError
from grokdesk.features.table_jobs.formats.source import Value, check_size, digits
from grokdesk.features.table_jobs.formats.text import BOM, codec, lines

_AS_SPELLED = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


class JsonLines:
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
        return digits(value) or json.dumps(plain, ensure_ascii=codec(self._encoding) != "utf-8")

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
