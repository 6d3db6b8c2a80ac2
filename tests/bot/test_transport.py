"""Socket Mode and HTTP: acknowledgements, signatures, health and tokens."""

import json
import time

import aiohttp
import pytest
from slack_sdk.signature import SignatureVerifier

from grokdesk.errors import SetupError
from grokdesk.testing.slack import events
from tests.stored import query


async def switch_to_http(office):
    secret = office.slack.signing_secret
    office.variables = {"SLACK_APP_TOKEN": "", "SLACK_SIGNING_SECRET": secret, "PORT": "0"}
    await office.restart()


@pytest.fixture(params=["socket", "http"])
async def either_transport(request, office):
    if request.param == "http":
        await switch_to_http(office)


@pytest.fixture
def mention(slack, dana):
    message = slack.add_message(dana.user, dana.home, f"<@{slack.bot.id}> hello")
    return events.callback(slack, message.to_json(), dana.home)


def signed(body, secret, age=0):
    sent = str(int(time.time()) - age)
    signature = SignatureVerifier(secret).generate_signature(timestamp=sent, body=body)
    return {"X-Slack-Request-Timestamp": sent, "X-Slack-Signature": signature}


async def post(url, body, headers):
    headers = headers | {"Content-Type": "application/json"}
    async with aiohttp.request("POST", url, data=body, headers=headers) as response:
        return response.status, await response.text()


async def health(office):
    async with aiohttp.request("GET", f"http://127.0.0.1:{office.bot.port}/healthz") as response:
        return response.status


@pytest.mark.usefixtures("either_transport")
async def test_what_cannot_be_journaled_is_not_acknowledged_and_its_retry_is_answered(
    office, slack, model, dana, mention
):
    model.will_say("Hello.")
    query(office.database, "alter table requests rename column user_id to out_of_reach")
    assert await slack.deliver("events_api", mention, timeout=0.3) is None
    await office.settled()
    assert model.requests == []
    query(office.database, "alter table requests rename column out_of_reach to user_id")

    assert await slack.deliver("events_api", mention, retry=1) == {}
    await office.settled()
    assert [message.markdown for message in dana.home.messages if message.is_bot] == ["Hello."]


@pytest.mark.usefixtures("either_transport")
@pytest.mark.parametrize("kind", ["view_submission", "view_closed", "shortcut", "yet_to_come"])
async def test_an_interaction_that_the_bot_has_no_use_for_is_acknowledged(slack, dana, kind):
    payload = {"type": kind, "user": {"id": dana.id}, "team": {"id": slack.team_id}}
    assert await slack.deliver("interactive", payload) == {}


async def test_only_a_fresh_and_rightly_signed_request_is_taken(office, slack, model, mention):
    await switch_to_http(office)
    body, secret = json.dumps(mention), slack.signing_secret
    for headers in (
        {},
        signed(body, "another-secret"),
        signed(body + " ", secret),
        signed(body, secret, age=600),
        *({"X-Slack-Request-Timestamp": sent} for sent in ("", "soon", "1.5", "9" * 400)),
    ):
        assert (await post(slack.request_url, body, headers))[0] == 401
    for nonsense in ("{not json", "[1]", "7"):
        assert (await post(slack.request_url, nonsense, {}))[0] == 400
    await office.settled()
    assert model.requests == []

    model.will_say("Hello.")
    assert (await post(slack.request_url, body, signed(body, secret)))[0] == 200
    await office.settled()
    assert len(model.requests) == 1


async def test_slacks_check_of_the_request_url_is_answered_only_when_signed(office, slack):
    await switch_to_http(office)
    body = json.dumps({"type": "url_verification", "challenge": "abc"})
    status, text = await post(slack.request_url, body, signed(body, slack.signing_secret))
    assert (status, json.loads(text)) == (200, {"challenge": "abc"})
    assert (await post(slack.request_url, body, {}))[0] == 401
    assert await health(office) == 200


async def test_socket_mode_serves_health_but_takes_no_events_on_its_port(office, mention):
    office.variables = {"PORT": "0"}
    await office.restart()
    assert await health(office) == 200
    url = f"http://127.0.0.1:{office.bot.port}/slack/events"
    assert (await post(url, json.dumps(mention), {}))[0] == 404


async def test_health_reports_a_lost_socket_until_the_bot_has_reconnected(
    office, slack, model, dana, monkeypatch
):
    monkeypatch.setattr("grokdesk.slack.transport.PING_SECONDS", 0.2)
    office.variables = {"PORT": "0"}
    await office.restart()
    reopening = slack.hold("apps.connections.open")
    slack.answer_pings = False
    await reopening.reached()
    assert await health(office) == 503

    slack.answer_pings = slack.redeliver = True
    reopening.release()
    model.will_say("Back.")
    thread = await dana.says("@Grok are you there?")
    assert thread.answers == ["Back."]
    assert await health(office) == 200


@pytest.mark.parametrize(
    ("name", "token"), [("SLACK_BOT_TOKEN", "xoxb-mistyped"), ("SLACK_APP_TOKEN", "xapp-mistyped")]
)
async def test_a_bad_token_stops_the_start_and_is_named_but_not_shown(office, name, token):
    office.variables = {name: token}
    with pytest.raises(SetupError, match=f"Slack refuses {name}") as refusal:
        await office.restart()
    assert token not in str(refusal.value)


async def test_oauth_variables_do_not_divert_bolt_from_the_bot_token(
    office, model, dana, monkeypatch
):
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "left-over")
    await office.restart()
    model.will_say("Hello.")
    assert (await dana.says("@Grok hi")).answers == ["Hello."]


@pytest.mark.parametrize(
    ("name", "other"),
    [("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"), ("SLACK_APP_TOKEN", "SLACK_BOT_TOKEN")],
)
async def test_a_token_in_the_wrong_variable_is_named(office, slack, name, other):
    office.variables = {name: slack.environment[other]}
    with pytest.raises(SetupError, match=name):
        await office.restart()
