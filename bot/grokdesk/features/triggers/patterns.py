"""A trigger's `matches`: a regular expression, run in linear time by pydantic's Rust engine."""

from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

from grokdesk.records import encodable

MAX_PATTERN_CHARACTERS = 500


def check_pattern(pattern: str) -> str:
    """Return a sound pattern. Raises ValueError, with the cause, for any other."""
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise ValueError(f"a pattern has at most {MAX_PATTERN_CHARACTERS} characters")
    try:
        _compile(pattern)
    except SchemaError as error:
        cause = str(error).splitlines()[-1].strip().removeprefix("error: ")
        raise ValueError(f"the pattern cannot be used: {cause}") from None
    return pattern


def is_found(pattern: str, text: str) -> bool:
    return not pattern or _compile(pattern).isinstance_python(encodable(text))


@lru_cache(maxsize=256)
def _compile(pattern: str) -> SchemaValidator:
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
