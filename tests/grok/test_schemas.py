"""Schemas that xAI refuses, in the simpler form that the model is given."""

import random

import pytest
from jsonschema import Draft202012Validator

from grokdesk.grok.schemas import portable
from grokdesk.records import Function

TEXT = {"type": "string"}
BY_ID = {"properties": {"id": {"type": "integer"}, "kind": {"const": "id"}}, "required": ["kind"]}
BY_NAME = {"properties": {"name": TEXT, "kind": {"const": "name"}}, "required": ["kind", "name"]}
NODE = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}, "name": TEXT}}


def holding(value, **more):
    return {"type": "object", "properties": {"value": value}, **more}


REFUSED = [
    holding(TEXT, anyOf=[{"required": ["value"]}, {"required": ["other"]}]),
    {"oneOf": [BY_ID, BY_NAME]},
    {"allOf": [holding(TEXT), {"anyOf": [BY_ID, {"$ref": "#/$defs/N"}]}], "$defs": {"N": BY_NAME}},
    {"$ref": "#/$defs/Node", "$defs": {"Node": NODE}},
    holding({"type": "array", "items": {"$ref": "#"}}),
    holding({"enum": ["text/csv", "pdf"]}),
    holding({"type": "array", "items": {"anyOf": [{"enum": ["a/b"]}, {"type": "null"}]}}),
    holding({"enum": []}),
    holding({"anyOf": []}),
    holding(True),
    holding(False),
    holding({"type": "array", "items": [TEXT, {"type": "integer"}]}),
    holding({"type": "array", "contains": TEXT, "minContains": 2}),
]


@pytest.mark.parametrize("schema", REFUSED)
async def test_every_form_that_xai_refuses_is_simplified(xai, ask, schema):
    xai.will_say("Fine.")
    await ask(functions=(Function("find", "Find it.", schema),))
    sent = xai.requests[0].functions["find"]
    assert sent["type"] == "object"
    assert not {"anyOf", "oneOf", "allOf", "$ref"} & sent.keys()


def test_what_is_cut_is_put_in_words():
    value = portable(holding({"enum": ["text/csv", "pdf"]}))["properties"]["value"]
    assert value == {"type": "string", "description": 'Must be one of ["text/csv", "pdf"].'}

    merged = portable({"oneOf": [BY_ID, BY_NAME]})
    assert (list(merged["properties"]), merged["required"]) == (["id", "kind", "name"], ["kind"])
    assert "exactly one of these forms" in merged["description"]


def test_the_model_can_still_write_whatever_the_original_allows():
    chance = random.Random(1)
    values = [{"enum": ["a/b", "c"]}, TEXT, {"type": "integer"}, {"const": "c"}, True]

    def branch():
        names = chance.sample("xyz", 2)
        properties = {name: chance.choice(values) for name in names}
        return {"properties": properties, "required": names[:1], "additionalProperties": False}

    allowed = 0
    for _ in range(500):
        schema = {chance.choice(["anyOf", "oneOf", "allOf"]): [branch(), branch()]}
        arguments = {name: chance.choice(["a/b", "c", 1]) for name in chance.sample("xyz", 2)}
        if Draft202012Validator(schema).is_valid(arguments):
            allowed += 1
            strict = portable(schema) | {"additionalProperties": False}
            Draft202012Validator(strict).validate(arguments)
    assert allowed > 30
