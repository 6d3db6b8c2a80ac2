"""Turns a JSON Schema from outside the code into one that xAI accepts, or says why it cannot."""

from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING, Any

from grokdesk.records import Json

if TYPE_CHECKING:  # these take 2 MB, which a bot with no connectors need not pay
    from jsonschema.protocols import Validator
    from referencing import Resource

MAX_PARTS = 2_000  # a few references to references can expand to millions
# The model is told only of these. The validator enforces the whole of the original.
KEPT_KEYWORDS = {
    *("type", "description", "enum", "const", "default", "required", "format", "pattern"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
}


def validator_of(schema: Json) -> "Validator":
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry

    kind = validator_for(schema, Draft202012Validator)
    # With no registry of its own, jsonschema would fetch a remote reference.
    return kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)


def schema_for_model(schema: Json) -> Json:
    """Simplify a schema to the form that the model is shown. Raises ValueError if it cannot."""
    from jsonschema import SchemaError
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("$schema must be a string")
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
        simplified = _simplify(schema, DRAFT202012.create_resource(schema), (), count())
    except SchemaError as error:
        raise ValueError(f"it is not a JSON Schema: see {error.json_path}") from None
    except Unresolvable:
        raise ValueError("a $ref must point at a part of the same schema") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    kinds = simplified.get("type", "object")
    if "object" not in (kinds if isinstance(kinds, list) else [kinds]):
        raise ValueError('its type must be "object"')
    return {"properties": {}} | simplified | {"type": "object"}


def branches(schema: Json) -> Iterator[Json]:
    """A simplified schema, and every alternative or part that describes the same object."""
    yield schema
    for key in ("anyOf", "oneOf", "allOf"):
        for branch in schema.get(key, ()):
            yield from branches(branch)


def parameter_names(schema: Json) -> set[str]:
    described = {name for branch in branches(schema) for name in branch.get("properties", ())}
    return described.union(*(branch.get("required", ()) for branch in branches(schema)))


def required_names(schema: Json) -> set[str]:
    """The parameters that every valid call has."""
    names = set(schema.get("required", ())).union(*map(required_names, schema.get("allOf", ())))
    for alternatives in filter(None, (schema.get("anyOf"), schema.get("oneOf"))):
        names |= set.intersection(*map(required_names, alternatives))
    return names


def _simplify(
    node: Any, root: "Resource[Any]", inside: tuple[str, ...], parts: Iterator[int]
) -> Json:
    if next(parts) > MAX_PARTS:
        raise ValueError(f"it has more than {MAX_PARTS:,} parts")
    if not isinstance(node, dict):
        return {}
    simplified: Json = {}
    if (ref := node.get("$ref")) is not None:
        from referencing import Registry

        target = Registry().resolver_with_root(root).lookup(ref).contents
        if ref in inside:  # xAI takes no circular schema, so from here the model gets an open one
            target = {key: target[key] for key in ("type", "description") if key in target}
        simplified = _simplify(target, root, (*inside, ref), parts)

    def within(part: Any) -> Json:
        return _simplify(part, root, inside, parts)

    for key, value in node.items():
        match key, value:
            case "enum" | "anyOf", []:
                raise ValueError(f"it has an empty {key}, which nothing can match")
            case "properties", dict():
                simplified[key] = {
                    n: within(part) for n, part in value.items() if part is not False
                }
            case "anyOf" | "oneOf" | "allOf" | "prefixItems", list():
                simplified[key] = [within(part) for part in value if part is not False]
            case "items" | "additionalProperties", dict():
                simplified[key] = within(value)
            case "additionalProperties", bool():
                simplified[key] = value
            case _ if key in KEPT_KEYWORDS:
                simplified[key] = value
    if simplified.get("anyOf") == []:
        raise ValueError("it has an anyOf that nothing can match")
    if (
        node is not root.contents
        and simplified.get("type") == "object"
        and "properties" not in simplified
    ):
        simplified.setdefault("additionalProperties", True)  # to xAI, absent means false
    return simplified
