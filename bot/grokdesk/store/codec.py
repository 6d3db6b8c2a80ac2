"""Records as the JSON in a `body` column. Other columns repeat only what queries look up."""

import json
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")

_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value)
    return {field.name: getattr(value, field.name) for field in fields(value)}


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_plain)


def encode(record: Any) -> str:
    body = _ENCODER.encode(record)
    # JSON can spell half a surrogate pair, which no database can hold.
    return body.encode(errors="replace").decode()


def decode(kind: type[T], body: str) -> T:
    record: T = _adapter(kind).validate_json(body)
    return record
