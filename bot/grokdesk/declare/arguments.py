"""Validates the model's arguments, with error messages that let it correct them."""

import json
import math
from collections.abc import Mapping
from itertools import islice
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from grokdesk.errors import ActionError
from grokdesk.records import Json

MAX_ERRORS = 5
MAX_ERROR_CHARACTERS = 300
BLANKS = ("", None, "null", "None")
LIST_ERRORS = ("list_type", "tuple_type", "set_type", "frozen_set_type")
TRY_AGAIN = "Make the corrected call now, or call another action if that fits the request better."


class BadArguments(ActionError):
    """Arguments that do not fit the schema. `faults` has the reason for each dotted path."""

    def __init__(self, faults: Mapping[str, str], advice: str = "") -> None:
        self.faults = dict(islice(faults.items(), MAX_ERRORS))
        told = (f"{at or 'arguments'}: {why}" for at, why in self.faults.items())
        listed = "; ".join(each[:MAX_ERROR_CHARACTERS] for each in told)
        super().__init__(f"Bad arguments. {listed}. {advice or TRY_AGAIN}")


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
        given, errors = json.loads(text), error.errors()
        if (blanks := _blanks(model, errors)) and blanks & given.keys():
            return parse(model, json.dumps({k: v for k, v in given.items() if k not in blanks}))
        faults = {".".join(map(str, each["loc"])): each["msg"] for each in errors}
        raise BadArguments(faults, _advice(model, given, errors)) from None


def as_json(arguments: BaseModel) -> Json:
    """Serialise arguments to JSON data that is stable across round trips and restarts."""
    typed = arguments.model_dump(by_alias=True, round_trip=True)
    plain = arguments.model_dump(by_alias=True, round_trip=True, mode="json")
    ordered: Json = _with_sets_sorted(typed, plain)
    return ordered


def _blanks(model: type[BaseModel], errors: list[ErrorDetails]) -> set[str | None]:
    """The arguments refused for being blank, whose default is empty too."""
    refused = {each["loc"] for each in errors if each["input"] in BLANKS}
    optional = (field for field in model.model_fields.values() if not field.is_required())
    return {field.alias for field in optional if (field.alias,) in refused and not field.default}


def _advice(model: type[BaseModel], given: Any, errors: list[ErrorDetails]) -> str:
    """What to write instead. A small model repeats its call unless it is shown the change."""
    fields = {str(field.alias): field for field in model.model_fields.values()}
    steps = []
    for name, error in {str(e["loc"][0]): e for e in errors[:MAX_ERRORS] if e["loc"]}.items():
        if (field := fields.get(name)) is None:
            steps.append(f"Remove {name[:MAX_ERROR_CHARACTERS]}.")
        elif error["type"] in LIST_ERRORS and error["loc"] == (name,) and _is_short(given[name]):
            steps.append(f'Write "{name}": {json.dumps([given[name]], ensure_ascii=False)}.')
        elif not field.is_required():
            steps.append(f"Remove {name}, unless the request needs it.")
        elif field.description:
            steps.append(f"Give {name}: {field.description}")
    names = (f"{name} (required)" if each.is_required() else name for name, each in fields.items())
    return " ".join([f"Parameters: {', '.join(names) or 'none'}.", *steps, TRY_AGAIN])


def _is_short(value: Any) -> bool:
    return isinstance(value, str) and len(value) < MAX_ERROR_CHARACTERS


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
