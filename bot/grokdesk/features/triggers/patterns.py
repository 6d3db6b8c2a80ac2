"""A trigger's `matches`: a regular expression, run in linear time by pydantic's Rust engine."""

import math
import re
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

from grokdesk.records import encodable

MAX_PATTERN_CHARACTERS = 500
MAX_UNROLLED = 1000  # the time for each character of a message grows with this size

_COUNTED = re.compile(r"([)}?*+]?)\s*\{(?:[\d\s]*,)?\s*(\d+)[\s,]*(?=\})")


def check_pattern(pattern: str) -> str:
    """Return a sound pattern. Raises ValueError, with the cause, for any other."""
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise ValueError(f"a pattern has at most {MAX_PATTERN_CHARACTERS} characters")
    try:
        _compile(pattern)
    except SchemaError as error:
        cause = str(error).splitlines()[-1].strip().removeprefix("error: ")
        raise ValueError(f"the pattern cannot be used: {cause}") from None
    if _unrolled_size(pattern) > MAX_UNROLLED:
        raise ValueError("the pattern's counts in { } are too large: use + or * in their place")
    return pattern


def is_found(pattern: str, text: str) -> bool:
    return not pattern or _compile(pattern).isinstance_python(encodable(text))


def _unrolled_size(pattern: str) -> int:
    """An upper bound on a pattern's length with each counted repetition written out."""
    counts = [(bool(nests), max(1, int(count))) for nests, count in _COUNTED.findall(pattern)]
    flat = len(pattern) + sum(count for nests, count in counts if not nests)
    return flat * math.prod(count for nests, count in counts if nests)


@lru_cache(maxsize=256)
def _compile(pattern: str) -> SchemaValidator:
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
