"""The base class of HTTP actions and MCP tools, whose arguments follow a JSON Schema."""

import json
import re
from collections import defaultdict
from itertools import islice
from typing import TYPE_CHECKING

from grokdesk.declare import Action
from grokdesk.declare.arguments import MAX_ERRORS, BadArguments
from grokdesk.errors import ActionError
from grokdesk.mcp_client.parameters import (
    branches,
    parameter_names,
    schema_for_model,
    validator_of,
)
from grokdesk.records import Function, Json
from grokdesk.text import digest

if TYPE_CHECKING:
    from jsonschema import ValidationError

# Marks the lines of an approval card that are not arguments, so that none can pose as one.
CARD_PREFIX = "→"


def digest_of(value: object) -> str:
    return digest(json.dumps(value, sort_keys=True), 16)


class SchemaAction(Action):
    """An action defined by a JSON Schema. Raises ValueError if xAI could not take the schema."""

    def __init__(self, name: str, description: str, schema: Json, declaration: object) -> None:
        self.function = Function(name, description.strip(), schema_for_model(schema))
        self._validator = validator_of(schema)
        self._defaults: Json = {}
        self.version = digest_of([declaration, schema])

    def validate(self, arguments: str) -> Json:
        from referencing.exceptions import Unresolvable

        try:
            given = json.loads(arguments.strip() or "{}")
            # json reads NaN and half a surrogate pair, and neither can be sent on.
            json.dumps(given, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            raise ActionError(f"The arguments are not valid JSON: {error}") from None
        if not isinstance(given, dict):
            raise ActionError("The arguments must be a JSON object.")
        checked = self._defaults | given
        try:
            errors = list(islice(self._validator.iter_errors(checked), MAX_ERRORS))
        except (Unresolvable, RecursionError, re.error):
            raise ActionError(
                "Its schema cannot check these arguments. Nothing was sent."
            ) from None
        faults = _faults(errors)
        faults |= {name: "no such parameter" for name in given if not self._takes(name)}
        if faults:
            raise BadArguments(faults)
        return checked

    def _takes(self, name: str) -> bool:
        schema = self.function.parameters
        is_open = any(
            part.get("additionalProperties", False) is not False for part in branches(schema)
        )
        return (is_open or name in parameter_names(schema)) and not name.startswith(CARD_PREFIX)


def _faults(errors: list["ValidationError"]) -> dict[str, str]:
    """The reasons for each path. For anyOf and oneOf, they say why each alternative failed."""
    reasons = defaultdict[str, list[str]](list)
    for error in errors:
        said = ", or ".join(dict.fromkeys(each.message for each in error.context or [error]))
        reasons[".".join(map(str, error.absolute_path))].append(said)
    return {path: "; ".join(said) for path, said in reasons.items()}
