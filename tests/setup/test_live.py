import asyncio
import json

import pytest
import stamina
from grpc import StatusCode

from grokdesk.config import Environment, ManifestFile
from grokdesk.setup.live import model as questions
from grokdesk.setup.live import slack as posts
from grokdesk.setup.live.check import run_live_check
from grokdesk.testing.xai import Fail, Say
from tests.live.pretend import like_grok

LIVE = ("doctor", "--live", "--channel", "#trial", "--yes", "--report", "report.txt")
MODEL_STEPS = ("model", "search", "client call", "stored chain")
SLACK_STEPS = ("channel", "status", "streamed answer", "card", "upload", "download")
STEPS = (*MODEL_STEPS, *SLACK_STEPS, "Slack clean-up", "model clean-up")


@pytest.fixture(autouse=True)
def channel(slack, model):
    model.responder = like_grok
    with stamina.set_testing(True, attempts=100, cap=True):
        yield slack.add_channel("trial", members=[slack.add_user("dana")])


@pytest.fixture
def live(grokdesk, slack, model, channel, tmp_path):
    """Gives each step's line that is not "ok", once it has checked what every run must do."""

    async def run(*, leaves=False, **changes):
        result = await grokdesk(*LIVE, **changes)
        report = (tmp_path / "report.txt").read_text()
        lines = {line[6:].split(": ")[0]: line for line in report.splitlines()[3:]}
        assert all(line in result.output for line in lines.values())
        assert result.exit_code == any(line.startswith("FAIL") for line in lines.values())
        secrets = slack.bot_token, slack.app_token, model.api_key, slack.ticket
        for private in *secrets, "Marmot", "Good luck", "newest", posts.TITLE, "Dana":
            assert private not in report + result.output
        if not leaves:
            assert (channel.messages, slack.files, model.stored) == ([], {}, set())
        run.subjects = set(lines)
        return {subject: line for subject, line in lines.items() if not line.startswith("ok")}

    return run


async def test_every_step_runs_and_nothing_is_left(live, slack, model, tmp_path):
    assert await live() == {}

    assert live.subjects >= set(STEPS)
    methods = {call.method for call in slack.calls}
    assert {
        "chat.appendStream",
        "chat.update",
        "files.completeUploadExternal",
        "download",
    } <= methods
    assert len(model.requests) <= questions.MAX_REQUESTS
    assert sum(bool(seen.previous_response_id) for seen in model.requests) == 2
    assert model.problems == []
    assert [path.name for path in tmp_path.iterdir()] == ["report.txt"]


async def test_it_says_what_it_will_do_and_waits_for_a_yes(grokdesk, slack, model):
    result = await grokdesk("doctor", "--live", typed="trial\nn\n")

    assert "one thread in trial" in result.output
    assert "$0.25" in result.output
    assert result.exit_code == 1
    assert model.requests == []
    assert {call.method for call in slack.calls} == {"auth.test", "apps.connections.open"}


@pytest.mark.parametrize(
    ("method", "error", "step", "start", "words"),
    [
        ("chat.postMessage", "restricted_action", "channel", "FAIL", "name another channel"),
        ("agents.sessions.setStatus", "feature_disabled", "status", "warn", "/grok stop"),
        ("chat.startStream", "feature_disabled", "streamed answer", "warn", "posted whole"),
        ("chat.appendStream", "invalid_chunks", "streamed answer", "warn", "invalid_chunks"),
        ("chat.appendStream", "stopped_by_user", "streamed answer", "warn", "stopped_by_user"),
        ("chat.stopStream", "invalid_blocks", "streamed answer", "warn", "posted whole"),
        ("chat.update", "cant_update_message", "card", "FAIL", "cant_update_message"),
        ("files.getUploadURLExternal", "missing_scope", "upload", "FAIL", "reinstall"),
        ("upload", 502, "upload", "FAIL", "proxy"),
        ("files.completeUploadExternal", "file_uploads_disabled", "upload", "FAIL", "allow"),
        ("download", 403, "download", "FAIL", "cannot read"),
    ],
)
async def test_what_slack_refuses_gets_its_fix_and_the_rest_goes_on(
    live, slack, method, error, step, start, words
):
    slack.fail(method, error, times=None)

    found = await live()

    line = found.pop(step)
    assert line.startswith(start)
    assert words in line
    assert all(other.startswith("skip") for other in found.values())
    assert len(found) == {"channel": 5, "upload": 1}.get(step, 0)


async def test_a_refused_card_fails_alone(live, slack):
    slack.fail("chat.postMessage", "invalid_blocks", skip=1, times=None)
    assert list(await live()) == ["card"]


async def test_a_card_that_is_taken_only_in_a_plainer_form_says_so(live, slack):
    slack.fail("chat.postMessage", "invalid_blocks", skip=1, times=2)
    assert "plainer form" in (await live())["card"]


async def test_a_stream_whose_start_was_not_confirmed_is_deleted_too(live, slack):
    slack.lose_reply("chat.startStream")
    assert list(await live()) == ["streamed answer"]


@pytest.mark.parametrize("method", ["chat.delete", "files.delete"])
async def test_what_cannot_be_deleted_is_linked(live, slack, channel, method):
    slack.fail(method, "cant_delete", times=None)
    assert f"/archives/{channel.id}/p" in (await live(leaves=True))["Slack clean-up"]


@pytest.mark.parametrize(
    ("step", "question"),
    [
        ("model", questions.QUESTION),
        ("search", questions.SEARCH),
        ("client call", questions.CALL_REQUEST),
        ("stored chain", questions.FOLLOW_UP),
    ],
)
async def test_what_xai_refuses_gets_its_fix_and_the_rest_goes_on(live, model, step, question):
    refusal = [Fail(StatusCode.PERMISSION_DENIED, "No credits.")]
    model.responder = lambda seen: refusal if question.text in seen.text else like_grok(seen)

    found = await live()

    assert "add credit" in found.pop(step)
    assert set(found) == ({*MODEL_STEPS[1:], "spend"} if step == "model" else set())


async def test_zero_data_retention_is_recognised_whatever_its_wording(live, model):
    refusal = [Fail(StatusCode.FAILED_PRECONDITION, "Some words of xAI's.")]
    model.responder = lambda seen: refusal if seen.proto.store_messages else like_grok(seen)

    (line,) = (await live()).values()

    assert "Set model.store to false" in line


async def test_a_lost_chain_names_the_fallback(live, model):
    def forgetful(seen):
        if questions.SEARCH.text in seen.text:
            model.expire_chains()
        return like_grok(seen)

    model.responder = forgetful
    assert "whole thread" in (await live())["stored chain"]


async def test_a_model_that_uses_no_tool_is_found_out(live, model):
    model.responder = lambda seen: [Say("Hello.")]
    found = await live()
    assert [found[step][:4] for step in MODEL_STEPS[1:]] == ["warn", "FAIL", "FAIL"]


async def test_it_stops_at_what_it_said_it_would_spend(live, model):
    model.will_say("Good luck.", usd=0.3)
    assert "spent its $0.25" in str(await live())
    assert len(model.requests) == 1


async def test_a_bad_token_or_key_leaves_the_other_service_to_be_tried(live, model):
    assert "card" not in await live(XAI_API_KEY="xai-wrong")
    assert "card" in live.subjects
    assert model.requests == []
    assert "client call" not in await live(SLACK_BOT_TOKEN="xoxb-wrong")
    assert "client call" in live.subjects


async def test_a_channel_without_the_bot_gets_no_post(live, slack, channel):
    channel.members.remove(slack.bot.id)
    assert "Invite the bot" in (await live())["channel"]
    assert "chat.postMessage" not in {call.method for call in slack.calls}


async def test_chat_completions_is_tried_as_the_manifest_has_it(live, model, tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"model": {"api": "chat_completions"}}))
    assert list(await live()) == ["search"]
    assert len(model.rest.bodies) == len(model.requests) == 4


async def test_an_interrupted_check_still_cleans_up(grokdesk, slack, model, channel):
    environment = Environment.of(slack.environment | model.environment)
    gate = slack.hold("chat.appendStream")
    file = ManifestFile.open(environment)
    touring = asyncio.create_task(run_live_check(environment, file, "trial", set(), [].append))
    await gate.reached()

    touring.cancel()
    await asyncio.wait([touring])

    assert (channel.messages, model.stored) == ([], set())
