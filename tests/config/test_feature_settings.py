"""A feature's folder is all that it takes to add manifest keys, scopes and CLI commands."""

import sys
from importlib import import_module, invalidate_caches

import pytest

from grokdesk import features
from grokdesk.cli import feature_commands
from grokdesk.config import Manifest, manifest_model, manifest_schema
from grokdesk.config.parsing import validate
from grokdesk.errors import SetupError
from grokdesk.features.table_jobs.settings import usd_per_job
from grokdesk.slack.app_manifest import app_manifest

SETTINGS = '''
from grokdesk.config import Limits, Manifest, Requirements

class PinSettings(Manifest):
    pin_emoji: str | None = None
    """The reaction that pins a message."""

class PinLimits(Limits):
    max_pins: int = 5
    """The most pins in a channel."""

def requirements(manifest):
    if not PinSettings.of(manifest).pin_emoji:
        return Requirements()
    return Requirements(scopes=["pins:write", "chat:write"], events=["reaction_added"])
'''
CLI = """
import click

@click.group()
def pins(): ...

@pins.command()
def clear(): ...
"""


@pytest.fixture
def add_module(tmp_path, monkeypatch):
    (tmp_path / "pins").mkdir()
    (tmp_path / "pins/__init__.py").touch()
    monkeypatch.setattr(features, "__path__", [*features.__path__, str(tmp_path)])

    def add(name, source):
        (tmp_path / f"pins/{name}.py").write_text(source)
        invalidate_caches()
        manifest_model.cache_clear()
        return import_module(f"grokdesk.features.pins.{name}")

    yield add
    manifest_model.cache_clear()
    for name in [name for name in sys.modules if name.startswith("grokdesk.features.pins")]:
        del sys.modules[name]


def test_a_features_keys_are_read_beside_the_others(add_module):
    pins = add_module("settings", SETTINGS)

    manifest = validate({"pin_emoji": "pin", "limits": {"max_pins": 2, "usd_per_job": 3}}, {})

    assert pins.PinSettings.of(manifest).pin_emoji == "pin"
    assert (pins.PinLimits.of(manifest.limits).max_pins, usd_per_job(manifest)) == (2, 3)
    assert pins.PinLimits.of(validate({}, {}).limits).max_pins == 5
    assert manifest_schema()["$defs"]["Limits"]["properties"]["max_pins"]["description"]
    with pytest.raises(SetupError, match=r"limits\.max_pin: .*did you mean max_pins"):
        validate({"limits": {"max_pin": 2}}, {})


def test_a_feature_adds_scopes_and_events_when_it_needs_them(add_module):
    add_module("settings", SETTINGS)

    off, on = (app_manifest(validate(raw, {})) for raw in ({}, {"pin_emoji": "pin"}))

    scopes = off["oauth_config"]["scopes"]["bot"]
    assert on["oauth_config"]["scopes"]["bot"] == sorted([*scopes, "pins:write"])
    events = off["settings"]["event_subscriptions"]["bot_events"]
    assert on["settings"]["event_subscriptions"]["bot_events"] == [*events, "reaction_added"]


@pytest.mark.parametrize("key", ["admins", "mcp_servers"])
def test_a_feature_cannot_redefine_a_key(add_module, key):
    add_module("settings", SETTINGS.replace("pin_emoji", key))
    with pytest.raises(TypeError, match=f"pins.settings redefines the manifest key {key}"):
        manifest_model()


def test_reading_a_features_key_from_the_bare_model_says_what_to_do():
    with pytest.raises(TypeError, match="manifest_model"):
        usd_per_job(Manifest())


def test_a_features_commands_are_found_without_their_subcommands(add_module):
    before = {command.name for command in feature_commands()}
    add_module("cli", CLI)
    assert {command.name for command in feature_commands()} - before == {"pins"}
