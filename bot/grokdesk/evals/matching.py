"""The patterns that a case gives for arguments and words."""

import json
import re
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from referencing import Registry

OPERATORS = ("contains", "matches", "schema")


def check_pattern(pattern: Any) -> Any:
    """Raise ValueError for a pattern that cannot be used."""
    try:
        match pattern:
            case {"matches": regex}:
                re.compile(str(regex))
            case {"schema": schema}:
                Draft202012Validator.check_schema(schema)
                if '"$ref"' in json.dumps(schema):
                    raise ValueError("write the schema out, with no $ref")
    except re.error as error:
        raise ValueError(f"it is not a regular expression: {error}") from None
    except SchemaError as error:
        raise ValueError(f"it is not a JSON Schema: {error.message}") from None
    if isinstance(pattern, dict) and not _is_operator(pattern):
        for part in pattern.values():
            check_pattern(part)
    elif isinstance(pattern, list):
        for part in pattern:
            check_pattern(part)
    return pattern


def check_words(words: Any) -> Any:
    if isinstance(words, dict) and list(words) == ["matches"]:
        return check_pattern(words)
    if not isinstance(words, str | int | float) or not str(words).strip():
        raise ValueError("give text or {matches: regex}; put text with a colon or # in quotes")
    return str(words)


def has_words(words: Any, text: str) -> bool:
    return matches(words if isinstance(words, dict) else {"contains": words}, text)


def matches(pattern: Any, value: Any) -> bool:
    """Whether a value fits. An object may have further keys, and a channel may have its #."""
    if _is_operator(pattern):
        return value is not None and all(_applies(k, pattern[k], value) for k in pattern)
    if isinstance(pattern, dict):
        return isinstance(value, dict) and all(matches(pattern[k], value.get(k)) for k in pattern)
    if isinstance(pattern, list):
        is_as_long = isinstance(value, list) and len(value) == len(pattern)
        return is_as_long and all(map(matches, pattern, value))
    if isinstance(pattern, str) and isinstance(value, int | float):
        with suppress(ValueError):
            return float(pattern) == value
    if isinstance(pattern, str) or isinstance(value, str):
        return _folded(pattern).lstrip("#@") == _folded(value).lstrip("#@")
    return bool(pattern == value)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_operator(pattern: Any) -> bool:
    return isinstance(pattern, dict) and bool(pattern) and all(k in OPERATORS for k in pattern)


def _applies(operator: str, operand: Any, value: Any) -> bool:
    if operator == "schema":
        return Draft202012Validator(operand, registry=Registry()).is_valid(value)
    if operator == "matches":
        return bool(re.search(str(operand), as_text(value), re.IGNORECASE))
    parts = operand if isinstance(operand, list) else [operand]
    return all(_folded(part) in _folded(value) for part in parts)


def _folded(value: Any) -> str:
    return " ".join(
        as_text(value).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").casefold().split()
    )
