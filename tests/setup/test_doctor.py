import json
import sqlite3
import sys
from contextlib import closing

import pytest

from grokdesk.config import Environment
from grokdesk.config.features import feature_requirements
from grokdesk.declare import load_actions
from grokdesk.errors import SetupError
from grokdesk.slack.app_manifest import ACTION_SCOPES, SCOPES
from grokdesk.testing import Office


def failures(result):
    assert result.exit_code == 1, result.output
    lines = [line[6:] for line in result.output.splitlines() if line.startswith("FAIL")]
    return dict(line.split(": ", 1) for line in lines)


async def test_a_sound_set_up_passes_and_nothing_is_created(grokdesk, slack, model, tmp_path):
    result = await grokdesk("doctor")

    assert result.exit_code == 0, result.output
    assert "skip" not in result.output
    assert list(tmp_path.iterdir()) == []
    assert {call.method for call in slack.calls} == {"auth.test", "apps.connections.open"}
    assert model.requests == []


async def test_every_fault_is_reported_at_once_with_no_secret(
    grokdesk, slack, model, tmp_path, monkeypatch
):
    manifest = {
        "model": {"name": "grok4.3", "api": "chat_completions"},
        "batch": {"model": "grok-3"},
        "actions": {"create_reprot": {"enabled": True}},
    }
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "actions").mkdir()
    (tmp_path / "actions/crm.py").write_text("\nraise ValueError('hunter2222')")
    (tmp_path / "grokdesk.db").write_text("not a database" * 20)
    (tmp_path / ".env").write_text(f"SLACK_APP_TOKN={slack.app_token}\nCRM_TOKEN=hunter2222")
    slack.scopes = {"chat:write"}
    monkeypatch.setitem(sys.modules, "openai", None)

    result = await grokdesk("doctor", SLACK_APP_TOKEN=None)

    found = failures(result)
    assert "crm.py, line 2: ValueError: [redacted]" in found["action files"]
    assert "Did you mean create_report?" in found["actions"]
    assert "-m pip install 'openai>=" in found["extras"]
    assert "not a database" in found["database"]
    assert "files:write" in found["scopes"]
    assert "not set" in found["SLACK_APP_TOKEN"]
    assert "Try grok-4.3" in found["model.name"]
    assert "retired" in found["batch.model"]
    assert "SLACK_APP_TOKN is not a setting. Did you mean SLACK_APP_TOKEN?" in result.output
    assert model.api_key not in result.output


async def test_misplaced_tokens_are_named_and_sent_nowhere(grokdesk, slack, model):
    wrong = {"SLACK_BOT_TOKEN": "xoxp-1", "SLACK_APP_TOKEN": "xoxb-1", "XAI_API_KEY": "xapp-1"}
    result = await grokdesk("doctor", **wrong)

    found = failures(result)
    assert set(found) == set(wrong)
    assert "user token" in found["SLACK_BOT_TOKEN"]
    assert "goes in SLACK_BOT_TOKEN" in found["SLACK_APP_TOKEN"]
    assert "skip  scopes" in result.output
    assert slack.calls == model.problems == []


@pytest.mark.parametrize(
    ("flag", "words"), [("api_key_blocked", "It is blocked"), ("team_blocked", "billing")]
)
async def test_a_blocked_key_fails(grokdesk, model, flag, words):
    setattr(model.account.key, flag, True)
    assert words in failures(await grokdesk("doctor"))["XAI_API_KEY"]


async def test_a_broken_manifest_leaves_the_tokens_to_be_checked(grokdesk, model, tmp_path):
    (tmp_path / "manifest.json").write_text('{\n  "model": }')
    model.account.has_credit = False

    found = failures(await grokdesk("doctor", SLACK_APP_TOKEN="xapp-revoked"))

    assert "line 2, column 12" in found["manifest"]
    assert "invalid_auth" in found["SLACK_APP_TOKEN"]
    assert "no credit" in found["XAI_API_KEY"]


async def test_bad_options_and_http_without_a_port_fail(grokdesk, tmp_path):
    rule = {"enabled": True, "options": {"webhok": 1}}
    (tmp_path / "manifest.json").write_text(json.dumps({"actions": {"create_report": rule}}))

    found = failures(await grokdesk("doctor", SLACK_APP_TOKEN=None, SLACK_SIGNING_SECRET="s"))

    assert set(found) == {"actions", "PORT"}
    assert "actions.create_report.options.webhok" in found["actions"]


async def test_a_database_in_use_is_checked_without_its_write_lock(grokdesk, tmp_path):
    async with Office(tmp_path) as office:
        await office.start()
        with closing(sqlite3.connect("grokdesk.db")) as writer:
            writer.execute("begin immediate")
            assert "opens and is writable" in (await grokdesk("doctor")).output
        office.model.will_say("Still here.")
        assert (await office.user("dana").says("@Grok hello")).answers == ["Still here."]


async def test_the_doctor_knows_each_action_that_the_bot_supplies_to_the_manifest(office):
    from_files = load_actions(office.folder / "actions").actions
    actions = office.bot.services.actions
    switched = {
        name
        for name, each in actions.items()
        if not (each.tool or each.origin_only or each.needs_no_rule)
    }
    assert switched - set(from_files) == set(
        {
            name
            for each in feature_requirements(office.manifest_file.current)
            for name in each.actions
        }
    )


async def test_a_rotating_token_is_refused(grokdesk):
    token = "xoxe.xoxb-1-abc"
    assert (
        "12 hours" in failures(await grokdesk("doctor", SLACK_BOT_TOKEN=token))["SLACK_BOT_TOKEN"]
    )
    with pytest.raises(SetupError, match="rotating"):
        Environment.of(
            {"SLACK_BOT_TOKEN": token, "SLACK_APP_TOKEN": "a", "XAI_API_KEY": "k"}
        ).require_to_run()


async def test_the_models_api_says_which_names_are_retired(grokdesk, model, tmp_path):
    model.account.aliases_by_model = {"grok-3": ["grok-3-latest"], "grok-9": ["grok-4.3"]}
    (tmp_path / "manifest.json").write_text(json.dumps({"model": {"name": "grok-3-latest"}}))

    result = await grokdesk("doctor")

    assert "ok    model.name" in result.output
    assert "batch.model: grok-4.3 is retired or renamed: grok-9 answers" in result.output


async def test_a_bot_without_agent_view_passes_and_answers(grokdesk, slack, office):
    office.configure(slack={"features": {"agent_view": False}})
    office.model.will_say("Hello.")

    assert (await office.user("dana").says("@Grok hello")).answers == ["Hello."]
    slack.scopes = office.slack.scopes
    assert "assistant:write" not in slack.scopes
    assert (await grokdesk("doctor")).exit_code == 0


async def test_turning_knowledge_on_names_what_the_app_and_the_folder_lack(
    grokdesk, slack, tmp_path
):
    slack.scopes = {*SCOPES, *ACTION_SCOPES} - {"reactions:write"}  # as 0.1.0 made the app
    assert "events" not in (await grokdesk("doctor")).output
    sources = {"hr": {"path": "hr", "users": ["@people"]}}
    knowledge = {"slack": {"enabled": True}, "sources": sources}
    (tmp_path / "manifest.json").write_text(json.dumps({"knowledge": knowledge}))

    result = await grokdesk("doctor")

    found = failures(result)
    assert "usergroups:read" in found["scopes"]
    assert f"{tmp_path / 'hr'} is missing" in found["knowledge.sources"]
    assert "lacks member_joined_channel, member_left_channel, channel_deleted" in result.output
