import json
import os
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import jsonschema
import pytest

from grokdesk.config import manifest_model, shipped_manifest
from grokdesk.errors import SetupError
from grokdesk.slack.app_manifest import app_manifest, create_link

URL = "https://bot.example.com/slack/events"


def scopes(**manifest):
    return set(app_manifest(manifest_model()(**manifest))["oauth_config"]["scopes"]["bot"])


@pytest.mark.skipif(not os.environ.get("GROKDESK_RECORDINGS"), reason="needs Slack's schema")
def test_slacks_schema_accepts_both_modes_and_the_shipped_section():
    schema = Path(os.environ["GROKDESK_RECORDINGS"], "slack-manifest.schema.json").read_bytes()
    shipped = manifest_model().model_validate_json(shipped_manifest())
    for app in shipped.slack, app_manifest(shipped), app_manifest(manifest_model()(), URL):
        jsonschema.validate(app, json.loads(schema))


def test_scopes_are_asked_for_only_when_needed():
    assert len(scopes()) == 16
    assert scopes(admins=["@ops"]) - scopes() == {"usergroups:read"}
    listed = scopes(actions={"a": {"enabled": False}})
    assert listed - scopes() == {"chat:write.public", "files:write"}


def test_a_request_url_replaces_socket_mode():
    assert app_manifest(manifest_model()())["settings"]["socket_mode_enabled"]
    app = app_manifest(manifest_model()(), URL)
    assert not app["settings"]["socket_mode_enabled"]
    assert json.dumps(app).count(URL) == 3


def test_an_admin_adds_to_what_the_bot_needs():
    extra = {"oauth_config": {"scopes": {"bot": ["pins:read", "commands"]}}}
    assert scopes(slack=extra) == scopes() | {"pins:read"}

    features = {"slash_commands": [{"command": "/grok", "description": "Ask"}]}
    [command] = app_manifest(manifest_model()(slack={"features": features}))["features"][
        "slash_commands"
    ]
    assert (command["description"], command["should_escape"]) == ("Ask", True)


def test_a_part_of_the_wrong_type_is_named():
    with pytest.raises(SetupError, match=r"slack\.settings\.interactivity"):
        app_manifest(manifest_model()(slack={"settings": {"interactivity": True}}))


def test_the_link_carries_the_whole_manifest():
    app = app_manifest(manifest_model()(slack={"display_information": {"name": "R&D #1 + é"}}))
    assert json.loads(parse_qs(urlsplit(create_link(app)).query)["manifest_json"][0]) == app


def test_the_app_is_told_what_is_open_beside_a_direct_message():
    events = app_manifest(manifest_model()())["settings"]["event_subscriptions"]["bot_events"]
    assert "app_context_changed" in events


@pytest.mark.parametrize("off", [None, False])
def test_agent_view_can_be_left_out_with_all_that_needs_it(off):
    app = json.dumps(app_manifest(manifest_model()(slack={"features": {"agent_view": off}})))
    for name in "agent_view", "assistant:write", "agent_session_stopped", "app_context_changed":
        assert name not in app
    assert "app_mention" in app


def test_token_rotation_is_refused():
    with pytest.raises(SetupError, match="token_rotation_enabled"):
        app_manifest(manifest_model()(slack={"settings": {"token_rotation_enabled": True}}))


@pytest.mark.parametrize("url", ["http://bot.example.com/slack/events", "bot.example", "https://"])
def test_a_request_url_must_be_https_wherever_it_is_given(url):
    with pytest.raises(SetupError, match="must be https"):
        app_manifest(manifest_model()(), url)
    for section in (
        {"settings": {"interactivity": {"request_url": url}}},
        {"settings": {"event_subscriptions": {"request_url": url}}},
        {"features": {"slash_commands": [{"command": "/grok", "url": url}]}},
    ):
        with pytest.raises(SetupError, match="must be https"):
            app_manifest(manifest_model()(slack=section))
