"""`grokdesk run` and `grokdesk slack-manifest`, as processes in an empty folder."""

import asyncio
import json
import signal
import sys
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager

import pytest

from grokdesk.testing.office import Office
from grokdesk.testing.xai import Gate


@asynccontextmanager
async def grokdesk(folder, *arguments, **variables):
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        *("-m", "grokdesk", *arguments),
        cwd=folder,
        env=variables,
        stdout=PIPE,
        stderr=PIPE,
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def outcome(process):
    output, errors = await process.communicate()
    return process.returncode, output.decode(), errors.decode()


async def test_each_missing_variable_is_named_with_where_to_get_it(tmp_path):
    async with grokdesk(tmp_path, "run") as process:
        code, _, errors = await outcome(process)

    assert code == 1
    for words in "SLACK_BOT_TOKEN", "api.slack.com", "SLACK_APP_TOKEN", "XAI_API_KEY", "console.x":
        assert words in errors
    assert "Traceback" not in errors
    assert list(tmp_path.iterdir()) == []


async def test_it_runs_from_a_dot_env_logs_no_words_and_ends_cleanly(tmp_path):
    async with Office(tmp_path) as office:
        slack, model, dana = office.slack, office.model, office.user("dana")
        office.manifest_path.unlink()
        variables = slack.environment | model.environment
        (tmp_path / ".env").write_text("".join(f"{k}={v}\n" for k, v in variables.items()))
        model.will_say("Marmalade.")

        async with grokdesk(tmp_path, "run") as process:
            await slack.until(lambda: slack.connected, timeout=60)
            thread = await dana.says("@Grok what goes on toast?", wait=False)
            await slack.until(lambda: thread.answers == ["Marmalade."])
            process.terminate()
            code, _, log = await outcome(process)

    assert code == 0
    assert "ready" in [json.loads(line)["event"] for line in log.splitlines()]
    for private in "toast", "Marmalade", model.api_key, variables["SLACK_BOT_TOKEN"]:
        assert private not in log


@pytest.mark.slow
async def test_a_second_interrupt_does_not_wait_for_running_answers(tmp_path):
    async with Office(tmp_path) as office:
        slack, gate = office.slack, Gate()
        office.model.will(gate)
        async with grokdesk(tmp_path, "run", **office.environment) as process:
            await slack.until(lambda: slack.connected, timeout=60)
            await office.user("dana").says("@Grok think hard", wait=False)
            await gate.reached()

            process.send_signal(signal.SIGINT)
            await slack.until(lambda: not slack.connected)
            process.send_signal(signal.SIGINT)
            assert await process.wait() == -signal.SIGINT


async def test_the_slack_manifest_can_be_piped_as_its_link_goes_to_standard_error(tmp_path):
    async with grokdesk(tmp_path, "slack-manifest") as process:
        code, output, errors = await outcome(process)

    assert code == 0
    assert json.loads(output)["features"]["slash_commands"][0]["command"] == "/grok"
    assert "https://api.slack.com/apps?new_app=1&manifest_json=" in errors
