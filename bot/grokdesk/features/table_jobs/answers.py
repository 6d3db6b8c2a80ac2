"""The function that the model calls with a row's values, and their validation."""

import json
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Annotated, Any

from pydantic import ConfigDict, FiniteFloat, StringConstraints, TypeAdapter, ValidationError

from grokdesk.features.table_jobs.spec import Column
from grokdesk.records import Function, Json

RECORD = "record_row"
NOT_FOUND = "not found"

_Url = Annotated[str, StringConstraints(pattern=r"^https?://[^\s/]+\S*$")]
_TYPES: dict[str, tuple[str, str, TypeAdapter[Any]]] = {
    "text": ("string", "", TypeAdapter(str, config=ConfigDict(coerce_numbers_to_str=True))),
    "number": ("number", "", TypeAdapter(int | FiniteFloat)),
    "integer": ("integer", "", TypeAdapter(int)),
    "boolean": ("boolean", "", TypeAdapter(bool)),
    "date": ("string", "As YYYY-MM-DD.", TypeAdapter(date)),
    "url": ("string", "A full http(s) URL.", TypeAdapter(_Url)),
}


class InvalidValues(Exception):
    """The message says what was wrong. The model sees it, and the person does if the row fails."""


def record_function(columns: Sequence[Column], sources: Mapping[str, str]) -> Function:
    """`sources` names the source column of each researched column."""
    properties = {}
    for column in columns:
        kind, form, _ = _TYPES[column.type]
        properties[column.name] = _property(kind, f"{column.description} {form}")
        if source := sources.get(column.name):
            properties[source] = _property("string", f"The URL that shows {column.name}.")
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return Function(RECORD, "Record this row's new values.", schema)


def read(
    arguments: str, columns: Sequence[Column], sources: Mapping[str, str], cited: Sequence[str]
) -> Json:
    """Validate the model's arguments and return the new cells. Raises InvalidValues."""
    try:
        given = json.loads(arguments)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise InvalidValues("The values were not a JSON object.")
    values: Json = {}
    for column in columns:
        if column.name not in given:
            raise InvalidValues(f"{column.name} was missing.")
        value, source = given[column.name], sources.get(column.name)
        if value is None or (source and str(value).strip().casefold() in ("", NOT_FOUND)):
            values[column.name] = NOT_FOUND if source else ""
            continue
        values[column.name] = _checked(column.name, column.type, value)
        if source:
            values[source] = _confirmed(_checked(source, "url", given.get(source)), cited)
    return values


def _property(kind: str, description: str) -> Json:
    return {"type": [kind, "null"], "description": f"{description} Null if unknown.".strip()}


def _checked(name: str, kind: str, value: object) -> Any:
    adapter, fault = _TYPES[kind][2], InvalidValues(f"{name} was not a valid {kind}.")
    # Pydantic would take true for 1, and 0 for the first day of 1970.
    if (isinstance(value, bool) and kind != "boolean") or (
        kind == "date" and "-" not in str(value)
    ):
        raise fault
    try:
        return adapter.dump_python(adapter.validate_python(value), mode="json")
    except ValidationError:
        raise fault from None


def _confirmed(url: str, cited: Sequence[str]) -> str:
    """Return the cited link for the same page, or the URL marked as not cited."""
    unconfirmed = f"{url} (not among the pages cited)" if cited else url
    return next((link for link in cited if _page(link) == _page(url)), unconfirmed)


def _page(url: str) -> str:
    return url.partition("://")[2].removeprefix("www.").partition("#")[0].rstrip("/")
