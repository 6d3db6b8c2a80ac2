"""What HTTP actions and MCP tools share: a JSON Schema, and a declaration that can change."""

import hashlib
import json
from itertools import islice

from grokdesk.config.parameters import offered, validator_of
from grokdesk.declare import Action
from grokdesk.declare.arguments import FAULTS_TOLD, LONGEST_FAULT
from grokdesk.errors import ActionError
from grokdesk.records import Function, Json

# It starts the name of each line of a card that is not an argument.
MARK = "→"


class DescribedAction(Action):
    """Raises ValueError, with the reason, for a schema that cannot be offered."""

    def __init__(self, name: str, description: str, schema: Json, declaration: object) -> None:
        self.function = Function(name, description.strip(), offered(schema))
        self._validator = validator_of(schema)
        self._defaults: Json = {}
        written = json.dumps([declaration, schema], sort_keys=True)
        self._version = hashlib.sha256(written.encode()).hexdigest()[:16]

    def check(self, arguments: str) -> Json:
        try:
            given = json.loads(arguments.strip() or "{}")
            # json reads NaN and half a surrogate pair, and neither can be sent on.
            json.dumps(given, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            raise ActionError(f"The arguments are not valid JSON: {error}") from None
        if not isinstance(given, dict):
            raise ActionError("The arguments must be a JSON object.")
        checked = self._defaults | given
        errors = islice(self._validator.iter_errors(checked), FAULTS_TOLD)
        faults = [f"{error.json_path}: {error.message}" for error in errors]
        faults += [f"{name}: no such parameter" for name in given if not self._takes(name)]
        if faults:
            told = "; ".join(fault[:LONGEST_FAULT] for fault in faults[:FAULTS_TOLD])
            raise ActionError(f"Bad arguments. {told}.")
        return checked

    def preview(self, arguments: Json) -> Json:
        return {f"{MARK} version": self._version}

    def _takes(self, name: str) -> bool:
        schema = self.function.parameters
        is_open = schema.get("additionalProperties", False) is not False
        has_branches = not schema.keys().isdisjoint({"allOf", "anyOf", "oneOf"})
        is_known = is_open or has_branches or name in schema["properties"]
        return is_known and not name.startswith(MARK)
