"""A function's JSON Schema, cut down to what every Grok endpoint accepts."""

from typing import Any

from grokdesk.records import Json

# The model is told of these in words, and the bot checks them itself.
LIMITS = {
    "minLength": "Minimum length: {}.",
    "maxLength": "Maximum length: {}.",
    "minItems": "Minimum number of items: {}.",
    "maxItems": "Maximum number of items: {}.",
    "minContains": "Minimum number of matching items: {}.",
    "maxContains": "Maximum number of matching items: {}.",
    "minProperties": "Minimum number of keys: {}.",
    "maxProperties": "Maximum number of keys: {}.",
    "pattern": "Must match the regular expression {}",  # xAI's dialect is not Python's
}
# Only these hold schemas. Anything else, such as a default, is data and stays as it is.
ONE_SCHEMA = {"items", "additionalProperties", "propertyNames", "contains", "not"}
SCHEMA_LISTS = {"anyOf", "oneOf", "allOf", "prefixItems"}
SCHEMAS_BY_NAME = {"properties", "patternProperties", "$defs"}


def portable(schema: Json) -> Json:
    kept = {key: _within(key, value) for key, value in schema.items() if key not in LIMITS}
    if limits := [words.format(schema[key]) for key, words in LIMITS.items() if key in schema]:
        kept["description"] = " ".join([schema.get("description", ""), *limits]).lstrip()
    return kept


def _within(keyword: str, value: Any) -> Any:
    if keyword in SCHEMAS_BY_NAME:
        return {name: portable(schema) for name, schema in value.items()}
    if keyword in SCHEMA_LISTS:
        return [portable(schema) for schema in value]
    if keyword in ONE_SCHEMA and isinstance(value, dict):
        return portable(value)
    return value
