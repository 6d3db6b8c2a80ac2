"""Validates the model's arguments, with error messages that let it correct them."""

import json
import math
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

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
        if (blanks := _blanks(model, error)) and blanks & (given := json.loads(text)).keys():
            return parse(model, json.dumps({k: v for k, v in given.items() if k not in blanks}))
        faults = [
            f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}"[
                :MAX_ERROR_CHARACTERS
            ]
            for fault in error.errors()[:MAX_ERRORS]
        ]
        names = ", ".join(map(_listed, model.model_fields.values())) or "none"
        raise ActionError(f"Bad arguments. {'; '.join(faults)}. Parameters: {names}.") from None


def as_json(arguments: BaseModel) -> Json:
    """Serialise arguments to JSON data that is stable across round trips and restarts."""
    typed = arguments.model_dump(by_alias=True, round_trip=True)
    plain = arguments.model_dump(by_alias=True, round_trip=True, mode="json")
    ordered: Json = _with_sets_sorted(typed, plain)
    return ordered


def _blanks(model: type[BaseModel], error: ValidationError) -> set[str | None]:
    """The arguments refused for being "" or null, whose default is empty too."""
    refused = {fault["loc"] for fault in error.errors() if fault["input"] in ("", None)}
    optional = (field for field in model.model_fields.values() if not field.is_required())
    return {field.alias for field in optional if (field.alias,) in refused and not field.default}


def _listed(field: FieldInfo) -> str:
    return f"{field.alias} (required)" if field.is_required() else str(field.alias)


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
