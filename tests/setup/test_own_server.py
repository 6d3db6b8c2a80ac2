"""With XAI_BASE_URL, the key is that server's. `model` stands for xAI, and must hear nothing."""

import asyncio
import json
import os
import sys
from subprocess import DEVNULL, PIPE

import pytest

from grokdesk.config import Environment
from grokdesk.config.environment import read_dotenv
from grokdesk.testing import Office
from grokdesk.testing.xai import XaiStandIn
from tests.live.pretend import like_grok


@pytest.fixture
async def own(model, tmp_path):
    """The variables of a set-up on another server."""
    manifest = {"model": {"api": "chat_completions"}}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    async with XaiStandIn() as server:
        server.api_key = server.rest._api_key = "sk-local:1"
        server.responder = like_grok
        yield {"XAI_API_KEY": server.api_key, "XAI_BASE_URL": server.rest.url}
    assert model.problems == model.requests == []  # it notes each call with a key not its own


@pytest.mark.parametrize(
    ("variables", "is_xais"),
    [
        ({}, True),
        ({"XAI_BASE_URL": "https://eu-west-1.api.x.ai/v1"}, True),
        ({"XAI_BASE_URL": "https://llm.example/v1"}, False),
        ({"XAI_BASE_URL": "https://api.x.ai.example/v1"}, False),
        ({"XAI_BASE_URL": "https://llm.example/v1", "XAI_API_HOST": "api.x.ai"}, True),
        ({"XAI_BASE_URL": "https://a.example", "XAI_API_HOST": "a", "XAI_API_KEY": "sk-1"}, False),
    ],
)
def test_whose_the_key_is(variables, is_xais):
    assert Environment.of({"XAI_API_KEY": "xai-1"} | variables).key_is_xais is is_xais


async def test_init_and_the_doctor_ask_that_server(grokdesk, slack, own, tmp_path):
    slack.add_channel("trial", members=[slack.add_user("dana")])

    assert (await grokdesk("init", **own)).exit_code == 0
    result = await grokdesk("doctor", "--live", "--channel", "trial", "--yes", **own)

    assert result.exit_code == 0, result.output
    assert "ok    client call" in result.output
    assert read_dotenv(tmp_path / ".env")["XAI_API_KEY"] == own["XAI_API_KEY"]


async def test_the_doctor_names_a_wrong_key_or_api(grokdesk, own, tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    result = await grokdesk("doctor", **own | {"XAI_API_KEY": "sk-wrong"})

    assert "FAIL  XAI_API_KEY: The server at XAI_BASE_URL refuses it" in result.output
    assert "Set model.api to chat_completions" in (await grokdesk("doctor", **own)).output


async def test_a_server_that_lists_no_models_does_not_fail(grokdesk, own):
    result = await grokdesk("doctor", **own | {"XAI_BASE_URL": own["XAI_BASE_URL"] + "/other"})
    assert result.exit_code == 0
    assert "lists no models" in result.output


async def test_forget_says_what_it_could_not_delete_at_xai(grokdesk, own, tmp_path):
    (folder := tmp_path / "before").mkdir()
    async with Office(folder) as office:
        await office.start()
        office.model.will_say("Hello.")
        await (dana := office.user("dana")).says("@Grok hello")

    database = {"GROKDESK_DATABASE": office.database}
    result = await grokdesk("forget", "--user", dana.id, "--yes", **own | database)

    assert "not yet deleted at xAI: 1" in result.output


async def test_a_batch_is_refused(grokdesk, own, model, tmp_path):
    body = {"model": "grok-4.3", "messages": [{"role": "user", "content": "Hello"}]}
    line = {"custom_id": "1", "method": "POST", "url": "/v1/chat/completions", "body": body}
    (tmp_path / "requests.jsonl").write_text(json.dumps(line) + "\n")

    result = await grokdesk("batch", "submit", "requests.jsonl", "--yes", **own)

    assert result.exit_code == 1
    assert "XAI_BASE_URL" in result.output
    assert not model.batches.calls


@pytest.mark.slow
async def test_the_terminal_demo_plays_with_the_scripted_model(own, model, tmp_path):
    variables = model.environment | own | {"PATH": os.defpath}
    demo = await asyncio.create_subprocess_exec(
        sys.executable,
        "-m",
        "grokdesk",
        "demo",
        env=variables,
        cwd=tmp_path,
        stdin=DEVNULL,
        stdout=PIPE,
    )
    output, _ = await demo.communicate()
    assert demo.returncode == 0
    assert b"The model is scripted" in output
