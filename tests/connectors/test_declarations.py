from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from grokdesk.config.parsing import validate
from grokdesk.errors import ActionError, SetupError
from grokdesk.features.connectors.settings import Http
from grokdesk.features.connectors.templates import url_for
from grokdesk.mcp_client.parameters import schema_for_model, validator_of

HTTP = {
    "description": "Find one.",
    "url": "https://api.example.com:8443/v1/{id}/notes?fixed=1",
    "query": {"q": "{q}"},
    "parameters": {"type": "object", "properties": {"id": {}, "q": {}}, "required": ["id"]},
}
DECLARED = Http(**HTTP)
AWKWARD = st.lists(st.sampled_from([*"./\\?#@:;&=% a\né", "%2e", "{q}"]), max_size=4).map("".join)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(AWKWARD | st.text(), AWKWARD | st.text())
@example("a?b#c", "&fixed=2")
def test_an_argument_arrives_whole_in_its_own_place_or_is_refused(id_, q):
    try:
        url = urlsplit(str(url_for(DECLARED, {"id": id_, "q": q})))
    except ActionError:
        assert not id_.isalnum()
        return
    assert (url.scheme, url.netloc, url.fragment) == ("https", "api.example.com:8443", "")
    assert unquote(url.path).split("/") == ["", "v1", id_, "notes"]
    assert unquote(id_) not in ("", ".", "..")
    assert parse_qsl(url.query, keep_blank_values=True) == [("fixed", "1"), ("q", q)]


@pytest.mark.parametrize("id_", ["", ".", "..", "..;", "a/b", "a\\b", "%2e", "%2E%2e", None, ["a"]])
def test_what_could_leave_its_segment_is_refused(id_):
    with pytest.raises(ActionError, match="one part of a path"):
        url_for(DECLARED, {"id": id_})


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"url": "https://{id}.example.com/"}, "http.url: .*fixed host"),
        ({"url": "https://example.com{id}"}, "http.url: .*fixed host"),
        ({"url": "https://example.com/%2{id}"}, "http.url: a %"),
        ({"url": "https://example.com/{nope}"}, "http: url uses {nope}"),
        ({"url": "https://example.com/{q}"}, "http: url needs {q}"),
        ({"headers": {"X-Id": "{id}"}}, "http.headers: X-Id cannot take an argument"),
        ({"body": {}}, "http: a GET has no body"),
        ({"metod": "GET"}, "http.metod: .*did you mean method"),
        ({"parameters": {"type": "array"}}, "http.parameters: its type"),
        ({"parameters": {"type": "thing"}}, "http.parameters: it is not a JSON Schema"),
        ({"parameters": {"$ref": "other.json"}}, "http.parameters: .*same schema"),
        ({"parameters": {"properties": {"a": {"enum": []}}}}, "http.parameters: .*empty enum"),
    ],
)
def test_a_bad_declaration_is_named_by_its_path(change, fault):
    with pytest.raises(SetupError, match=f"actions.find.{fault}"):
        validate({"actions": {"find": {"enabled": True, "http": HTTP | change}}}, {})


def test_bad_names_and_servers_are_named_too():
    for raw, fault in [
        ({"actions": {"x_search": {"enabled": True, "http": HTTP}}}, "actions.x_search: xAI"),
        ({"mcp_servers": {"a": {}}}, "mcp_servers.a: give either"),
        ({"mcp_servers": {"a": {"comand": "x"}}}, "did you mean command"),
        ({"mcp_servers": {"a b": {"command": "x"}}}, "a label is"),
    ]:
        with pytest.raises(SetupError, match=fault):
            validate(raw, {})


def test_a_schema_is_mended_for_xai_and_still_enforced_whole():
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "definitions": {"pair": {"type": "array", "items": [{"type": "string"}]}},
        "properties": {"pair": {"$ref": "#/definitions/pair"}, "any": True, "never": False},
    }
    assert schema_for_model(schema) == {
        "type": "object",
        "properties": {"pair": {"type": "array"}, "any": {}},
    }
    assert not validator_of(schema).is_valid({"pair": [1]})


def test_a_circular_schema_is_left_open_for_the_model_and_enforced_at_any_depth():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    schema = {"$defs": {"node": node}, "properties": {"first": {"$ref": "#/$defs/node"}}}
    first = schema_for_model(schema)["properties"]["first"]
    assert first["properties"]["next"] == {"type": "object", "additionalProperties": True}
    assert not validator_of(schema).is_valid({"first": {"next": {"next": 1}}})
