"""Validates the model's arguments, with error messages that let it correct them."""

import json
import math
from typing import Any

from pydantic import BaseModel, ValidationError

from grokdesk.errors import ActionError
from grokdesk.records import Json

MAX_ERRORS = 5
MAX_ERROR_CHARACTERS = 300


def parse(model: type[BaseModel], text: str) -> BaseModel:
    text = text.strip() or "{}"
    try:
        # pydantic's own parser would let NaN and 1e999 through.
        json.loads(text, parse_int=_finite, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError) as error:
        raise ActionError(f"The arguments are not valid JSON: {error}") from None
    try:
        return model.model_validate_json(text, strict=True, extra="forbid")
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}"[
                :MAX_ERROR_CHARACTERS
            ]
            for fault in error.errors()[:MAX_ERRORS]
        ]
        names = ", ".join(str(field.alias) for field in model.model_fields.values()) or "none"
        raise ActionError(f"Bad arguments. {'; '.join(faults)}. Parameters: {names}.") from None


def as_json(arguments: BaseModel) -> Json:
    """Serialise arguments to JSON data that is stable across round trips and restarts."""
    typed = arguments.model_dump(by_alias=True, round_trip=True)
    plain = arguments.model_dump(by_alias=True, round_trip=True, mode="json")
    ordered: Json = _with_sets_sorted(typed, plain)
    return ordered


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("numbers must be finite")
    return number


def _with_sets_sorted(typed: Any, plain: Any) -> Any:
    # A set's order differs between processes, and a card must read the same after a restart.
    match typed, plain:
        case set() | frozenset(), list():
            return sorted(plain, key=json.dumps)
        case list() | tuple(), list():
            return list(map(_with_sets_sorted, typed, plain))
        case dict(), dict():
            values = map(_with_sets_sorted, typed.values(), plain.values())
            return dict(zip(plain, values, strict=True))
    return plain
