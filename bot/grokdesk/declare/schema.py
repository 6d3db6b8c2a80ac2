"""Generates an action's JSON Schema with references inlined, as xAI requires."""

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import DatetimeSchema, TimeSchema

from grokdesk.records import Json

DROPPED = ("title", "$defs", "discriminator")

# Times with no zone. A form knows them by these patterns, and shows a picker.
LOCAL_TIME = r"^\d\d:\d\d(:\d\d)?$"
LOCAL_DATE_TIME = r"^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d)?$"


class _LocalTimes(GenerateJsonSchema):
    """xAI enforces the formats `date-time` and `time`, and both demand an offset."""

    def datetime_schema(self, schema: DatetimeSchema) -> Json:
        if schema.get("tz_constraint") != "naive":
            return super().datetime_schema(schema)
        return {"type": "string", "pattern": LOCAL_DATE_TIME}

    def time_schema(self, schema: TimeSchema) -> Json:
        if schema.get("tz_constraint") == "aware":
            return super().time_schema(schema)
        return {"type": "string", "pattern": LOCAL_TIME}


def schema_of(model: type[BaseModel]) -> Json:
    """A schema with no references or titles. Raises TypeError for a circular model."""
    schema = model.model_json_schema(schema_generator=_LocalTimes)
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
