import json
import os
from pathlib import Path

import jsonschema
import pytest
import xai_sdk.tools

from grokdesk.config import Manifest, ManifestFile, manifest_schema, shipped_manifest
from grokdesk.errors import SetupError
from grokdesk.setup.folder import starter_manifest


@pytest.fixture
def read(tmp_path):
    def read(content, **variables):
        path = tmp_path / "manifest.json"
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return ManifestFile(path, variables)

    return read


def test_what_is_not_listed_is_off(read):
    manifest = read("\ufeff{\r\n}").current
    assert manifest.actions == {}
    assert [rule.enabled for rule in manifest.tools.rules().values()] == [False] * 4


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ('{\n "admins": [,]}', "line 2, column 13"),
        ("[]", "one JSON object"),
        pytest.param("[" * 100_000, "too deep", id="deep"),
        ('{"limits": {"max_rounds": 1, "max_rounds": 2}}', "limits.max_rounds: .*more than once"),
        ('{"limits": {"usd_per_day": NaN}}', "limits.usd_per_day: .*finite"),
        ({"limits": {"usd_per_day": -1}}, "limits.usd_per_day"),
        ({"limit": {}}, "limit: unknown key .did you mean limits"),
        ({"actions": {"a": {"enabled": True, "aproval": "none"}}}, "actions.a.aproval.*approval"),
        ({"tools": {"x_search": {"enabled": True, "user": []}}}, "x_search.user.*mean users"),
        ({"actions": {"a": {}}}, "actions.a.enabled: Field required"),
        ({"actions": {"a": {"enabled": "false"}}}, "actions.a.enabled"),
        ({"actions": [{"a": "${B}"}]}, "actions: "),
        ({"model": {"api": "telepathy"}}, "model.api"),
        ({"model": {"name": "${MODEL}"}}, "model.name: .*MODEL is not set"),
        ({"tools": {"mcp": {"wiki": {}}}}, "tools.mcp"),
        ({"tools": {"collections_search": {"enabled": True}}}, "collection_ids"),
    ],
)
def test_a_fault_is_refused_with_its_place(read, content, fault):
    with pytest.raises(SetupError, match=fault):
        read(content)


def test_variables_are_read_once_and_become_secrets(read):
    file = read({"actions": {"a": {"enabled": True, "options": {"x": ["<${A}>"]}}}}, A='"${B}"')
    assert file.current.actions["a"].options == {"x": ['<"${B}">']}
    assert file.raw["actions"]["a"]["options"] == {"x": ["<${A}>"]}
    assert file.secrets.redact('it is "${B}"') == "it is [redacted]"


def test_a_rule_needs_its_variables_only_to_be_switched_on(read):
    file = read({"actions": {"a": {"enabled": False, "options": {"key": "${CRM}"}}}})
    with pytest.raises(SetupError, match=r"actions\.a\.options\.key: .*CRM"):
        file.set(("actions", "a", "enabled"), True, by="U1")
    assert not ManifestFile(file.path, {}).current.actions["a"].enabled


def test_tool_options_are_what_the_sdk_takes(read):
    tools = {
        "web_search": {"enabled": True, "users": ["U1"], "allowed_domains": ["example.com"]},
        "x_search": {"enabled": True, "from_date": "2026-01-31", "to_date": "2026-01-31"},
        "collections_search": {"enabled": True, "collection_ids": ["c1"]},
    }
    rules = read({"tools": tools}).current.tools.rules()
    made = {name: getattr(xai_sdk.tools, name)(**rule.options()) for name, rule in rules.items()}

    assert made["web_search"].web_search.allowed_domains == ["example.com"]
    assert made["collections_search"].collections_search.collection_ids == ["c1"]
    search = made["x_search"].x_search
    assert search.to_date.seconds - search.from_date.seconds == 24 * 3600 - 1


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"admins": ["U0123ABC", "W0123ABC"]}, False),
        ({"admins": ["S0123ABC"]}, True),
        ({"actions": {"a": {"enabled": False, "users": ["@oncall"]}}}, True),
        ({"tools": {"x_search": {"enabled": True, "users": ["sales"]}}}, True),
    ],
)
def test_anything_but_a_user_id_may_name_a_group(content, expected):
    assert Manifest.model_validate(content).may_name_groups is expected


def test_the_schema_file_is_up_to_date():
    saved = json.loads((Path(__file__).parents[2] / "manifest.schema.json").read_text())
    assert saved == manifest_schema(), "run `make schema`"
    jsonschema.validate(json.loads(shipped_manifest()), saved)


def test_every_key_is_described():
    schema = manifest_schema()
    for section in [schema, *schema["$defs"].values()]:
        assert all(key["description"] for key in section["properties"].values())


@pytest.mark.skipif(not os.environ.get("CI"), reason="outside CI the root manifest is the admin's")
def test_the_root_manifest_agrees_with_the_one_that_init_starts_from():
    root = Path(__file__).parents[2] / "manifest.json"
    assert json.loads(root.read_bytes()) == starter_manifest()
