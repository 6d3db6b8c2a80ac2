"""Pydantic's JSON Schema, written out flat, as xAI needs it."""

from pydantic import BaseModel

from grokdesk.records import Json

DROPPED = ("title", "$defs", "discriminator")


def schema_of(model: type[BaseModel]) -> Json:
    """A schema with no references or titles. Raises TypeError for a circular model."""
    schema = model.model_json_schema()
    return _simplify(schema, schema.get("$defs", {}), inside=())


def _simplify(node: Json, definitions: Json, inside: tuple[str, ...]) -> Json:
    node = {key: value for key, value in node.items() if key not in DROPPED}
    if "$ref" in node:
        name = node.pop("$ref").rpartition("/")[2]
        if name in inside:
            raise TypeError(f"{name} contains itself, and xAI takes no circular schema")
        return _simplify(definitions[name] | node, definitions, (*inside, name))

    for key, value in node.items():
        match key, value:
            case "properties" | "patternProperties", dict():
                node[key] = {name: _simplify(value[name], definitions, inside) for name in value}
            case "anyOf" | "oneOf" | "allOf" | "prefixItems", list():
                node[key] = [_simplify(option, definitions, inside) for option in value]
            case "items" | "additionalProperties" | "propertyNames", dict():
                node[key] = _simplify(value, definitions, inside)
    return node
