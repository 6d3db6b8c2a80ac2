import os
import stat
import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from grokdesk.config.environment import dotenv_line, read_dotenv
from grokdesk.errors import SetupError
from grokdesk.setup.folder import create_files

NO_TOKENS = dict.fromkeys(["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "XAI_API_KEY"])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def test_tokens_from_the_environment_make_a_folder_that_passes_the_doctor(grokdesk, tmp_path):
    assert (await grokdesk("init")).exit_code == 0
    made = contents(tmp_path)

    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
    assert (await grokdesk("doctor", **NO_TOKENS)).exit_code == 0
    assert "made" not in (await grokdesk("init", SLACK_BOT_TOKEN="xoxb-other")).output
    assert contents(tmp_path) == made


async def test_it_says_how_to_get_pytest_only_when_that_is_missing(grokdesk, monkeypatch):
    assert "pip install" not in (await grokdesk("init")).output
    monkeypatch.setitem(sys.modules, "pytest_asyncio", None)
    assert "pytest-asyncio>=" in (await grokdesk("init")).output


async def test_pasted_tokens_are_tidied_sorted_checked_and_never_shown(grokdesk, slack, tmp_path):
    typed = f'xoxb-wrong\n "{slack.app_token}" \n{slack.bot_token}\n\n'
    result = await grokdesk("init", "bot", "--interactive", typed=typed, **NO_TOKENS)

    saved = read_dotenv(tmp_path / "bot/.env")
    assert [saved.get(name) for name in NO_TOKENS] == [slack.bot_token, slack.app_token, None]
    for words in ("new_app=1", "invalid_auth", "That one is SLACK_APP_TOKEN", "Add XAI_API_KEY"):
        assert words in result.output
    assert slack.bot_token not in result.output
    assert slack.app_token not in result.output


async def test_an_interruption_keeps_what_was_pasted_and_what_was_there(grokdesk, slack, tmp_path):
    (tmp_path / ".env").write_text("SLACK_BOT_TOKEN=\nMINE=1")
    result = await grokdesk("init", "--interactive", typed=f"{slack.bot_token}\n", **NO_TOKENS)

    saved = read_dotenv(tmp_path / ".env")
    assert "Stopped" in result.output
    assert (saved["MINE"], saved["SLACK_BOT_TOKEN"]) == ("1", slack.bot_token)
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600


async def test_a_refused_key_is_not_saved_but_an_unchecked_token_is(grokdesk, slack, tmp_path):
    slack.fail("auth.test", "service_unavailable")
    url, secret = "https://bot.example.com/slack/events", "a #b $c 'd' \"e\"\nf"
    result = await grokdesk(
        "init", "--request-url", url, XAI_API_KEY="xai-wrong", SLACK_SIGNING_SECRET=secret
    )

    saved = read_dotenv(tmp_path / ".env")
    assert result.exit_code == 1
    assert "SLACK_BOT_TOKEN: Saved unchecked" in result.output
    assert "XAI_API_KEY" not in saved
    assert (saved["SLACK_SIGNING_SECRET"], saved["PORT"]) == (secret, "3000")


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(value=st.text("a #$'\"\\\n\r{}=é").filter(str.strip))
@example(value="${HOME}\\")
def test_any_value_reads_back_the_same(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "round-trip.env"
    path.write_text(dotenv_line("A", value) + dotenv_line("B", "b b"), encoding="utf-8")
    assert read_dotenv(path) == {"A": value, "B": "b b"}


@pytest.mark.parametrize("line", ["KEY: hunter2", 'KEY="hunter2', "hunter2", "$env:KEY=hunter2"])
def test_a_senseless_line_is_refused_by_its_number(tmp_path, line):
    (tmp_path / ".env").write_text(f"A=1\n\n{line}\n")
    with pytest.raises(SetupError, match="line 3: write it as NAME=value") as refusal:
        read_dotenv(tmp_path / ".env")
    assert "hunter2" not in str(refusal.value)


async def test_the_version_and_completion_work(grokdesk):
    assert ", version 0." in (await grokdesk("--version")).output
    words = {"_MAIN_COMPLETE": "bash_complete", "COMP_WORDS": "main doc", "COMP_CWORD": "1"}
    assert (await grokdesk(**words)).output.split() == ["plain,doctor"]


@pytest.mark.slow
def test_help_imports_no_sdk():
    command = [sys.executable, "-X", "importtime", "-m", "grokdesk", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "click" in imported
    assert "asyncio" not in imported
    assert not imported & {"aiohttp", "grpc", "openai", "pydantic", "slack_sdk", "xai_sdk"}


@pytest.mark.slow
def test_the_example_passes_under_plain_pytest(tmp_path):
    list(create_files(tmp_path))
    command = [sys.executable, "-P", "-m", "pytest"]
    plain = {"PATH": os.defpath}
    run = subprocess.run(command, cwd=tmp_path, env=plain, capture_output=True, text=True)
    assert "1 passed" in run.stdout, run.stdout
    assert "Warning" not in run.stdout + run.stderr


async def test_the_apps_json_is_saved_in_case_the_link_opens_an_empty_form(grokdesk, tmp_path):
    result = await grokdesk("init", **NO_TOKENS)

    saved = (tmp_path / "slack-app.json").read_text()
    assert saved == (await grokdesk("slack-manifest")).stdout
    assert "From a manifest, and paste slack-app.json" in result.output
    again = await grokdesk("init", "--request-url", "https://bot.example.com/", **NO_TOKENS)
    assert "slack-app.json differs" in again.output
    assert (tmp_path / "slack-app.json").read_text() == saved


async def test_a_plain_http_request_url_is_refused_before_anything_is_made(grokdesk, tmp_path):
    result = await grokdesk("init", "--request-url", "http://bot.example.com/slack/events")
    assert "must be https" in result.output
    assert contents(tmp_path) == {}
