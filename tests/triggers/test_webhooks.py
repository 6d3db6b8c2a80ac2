"""`POST /hooks/<name>`, beside Socket Mode."""

import asyncio
import hmac
import json
from urllib.parse import quote

import pytest
from structlog.testing import capture_logs

from grokdesk.errors import StoreUnavailable
from grokdesk.features.triggers.store import Triggers
from grokdesk.features.triggers.webhooks import MAX_BODY_BYTES
from grokdesk.testing.colleague import Thread
from grokdesk.testing.xai import Gate
from tests.stored import everything_in
from tests.triggers.hooks import BEARER, SECRET, add_webhook, post


def signed(body, secret=SECRET, **headers):
    signature = hmac.digest(secret.encode(), body, "sha256").hex()
    return {"X-Hub-Signature-256": f"sha256={signature}", **headers}


def sent(seen):
    return "\n".join(each.text for each in seen.history)


async def test_a_delivery_is_answered_once_in_a_thread_that_people_continue(
    office, model, dana, lee
):
    await add_webhook(office, dana, group_minutes=0)
    model.will(gate := Gate())
    once = BEARER | {"Idempotency-Key": "build: 7/ü"}
    replies = await asyncio.gather(*(post(office.bot, headers=once) for _ in range(3)))
    assert [status for status, _ in replies] == [202] * 3
    await gate.reached()

    model.will_say("A test timed out.")
    await office.restart()
    assert (await post(office.bot, headers=once))[0] == 202
    await office.settled()
    (answer,) = office.general.messages
    assert (answer.text.splitlines()[0], len(model.requests)) == ("A test timed out.", 2)
    assert "Build failed" in sent(model.requests[-1])

    model.will_say("The login test.")
    thread = await lee.says("@Grok which one?", Thread(office.general, answer.ts))
    assert thread.last.text.startswith("The login test.\nThis thread holds internal data")
    assert "A test timed out." in sent(model.requests[-1])
    assert sent(model.requests[-1]).count("Build failed") == 1


async def test_a_guest_never_gets_the_body(office, model, dana, lee):
    await add_webhook(office, dana)
    model.will_say("A test timed out.")
    await post(office.bot, b"Customer Acme was not billed")
    await office.settled()
    thread = Thread(office.general, office.general.messages[0].ts)

    gus = office.user("gus", guest=True)
    await office.restart()
    await gus.says("@Grok what did it send?", thread)
    assert len(model.requests) == 1
    model.will_say("I cannot say.")
    await lee.says("@Grok what did it send?", thread)
    assert len(model.requests) == 2
    assert "Acme" not in sent(model.requests[-1])

    before = len(office.general.messages)
    model.will_say("Initech left.")
    await post(office.bot, b"Customer Initech cancelled")
    await office.settled()
    (told,) = dana.dm.messages
    assert (told.markdown, len(office.general.messages)) == ("Initech left.", before)
    assert "a guest can read" in told.text


async def test_with_a_guest_its_card_goes_to_the_owner_and_it_attaches_nothing(office, model, dana):
    office.user("gus", guest=True)
    await add_webhook(office, dana, actions=["create_report"])
    office.enable("create_report", approval="requester")
    model.will_call("create_report", title="Initech", content="Initech cancelled.")
    await post(office.bot, b"Customer Initech cancelled")
    await office.settled()
    model.will_say("Initech left.")
    await dana.clicks("Approve", on=dana.cards[0])
    assert "attaches no file" in model.requests[-1].text
    assert dana.dm.messages[-1].markdown == "Initech left."
    assert not office.general.messages


async def test_github_signs_pings_and_redelivers(office, model, dana):
    await add_webhook(office, dana, group_minutes=0)
    body = b'{"conclusion": "failure"}'
    ping = signed(body, **{"X-GitHub-Event": "ping", "X-GitHub-Delivery": "1"})
    assert await post(office.bot, body, ping) == (200, "pong\n")
    model.will_say("It failed.")
    run = signed(body, **{"X-GitHub-Event": "workflow_run", "X-GitHub-Delivery": "2"})
    for _ in range(2):
        assert (await post(office.bot, body, run))[0] == 202
    await office.settled()
    (seen,) = model.requests
    assert 'GitHub event: workflow_run\n{"conclusion": "failure"}' in sent(seen)


async def test_what_is_refused_costs_nothing(office, model, dana):
    async def chunks():
        for _ in range(17):
            yield b"x" * 2**16

    await add_webhook(office, dana)
    bot, big = office.bot, b"x" * (MAX_BODY_BYTES + 1)
    await office.settled()
    for headers in (
        {},
        {"Authorization": "Bearer "},
        {"Authorization": "Bearer wröng"},
        {"Authorization": f"Basic {SECRET}"},
        {"X-Hub-Signature-256": "sha256=é"},
        signed(b"Build failed", "wrong", **{"X-GitHub-Event": "ping"}),
        signed(b"Another body"),
    ):
        assert (await post(bot, headers=headers))[0] == 401
    for body, headers in (big, BEARER), (chunks(), BEARER), (big, signed(big)):
        status, text = await post(bot, body, headers)
        assert (status, "1 MiB" in text) == (413, True)
    assert (await post(bot, name="other"))[0] == 404
    assert (await post(bot, headers=BEARER | {"Content-Type": "text/plain; charset=x"}))[0] == 415
    assert (await post(bot, headers=BEARER | {"Content-Encoding": "gzip"}))[0] == 400
    office.configure(triggers={"builds": {"enabled": False}})
    assert (await post(bot))[0] == 404
    await office.settled()
    assert (model.requests, office.general.messages) == ([], [])
    db = bot.services.db
    assert await db.read(lambda: db.value("select count(*) from requests")) == 0


async def test_a_sender_is_told_when_nothing_was_journaled(office, model, dana):
    def refuse():
        raise StoreUnavailable("down")

    await add_webhook(office, dana)
    services = office.bot.services
    services.db.guards.append(refuse)
    assert (await post(office.bot))[0] == 503
    services.db.guards.remove(refuse)
    for services.status.phase in "starting", "draining":
        assert (await post(office.bot))[0] == 503
    services.status.phase = "ok"
    await Triggers(services.db, office.manifest_file).pause("key", dana.id, "builds", "Stopped.")
    status, text = await post(office.bot)
    assert (status, "paused" in text) == (409, True)
    await office.settled()
    assert model.requests == []


async def test_the_body_is_internal_and_the_secret_is_kept_nowhere(office, model, dana):
    await add_webhook(office, dana)
    model.will_say("It failed.")
    body = json.dumps({"token": SECRET, "url": f"https://ci.example/?k={quote(SECRET)}"})
    with capture_logs() as logs:
        await post(office.bot, body)
        await office.settled()
    (seen,) = model.requests
    assert sent(seen).count("[redacted]") == 2
    assert not {"web_search", "x_search"} & set(seen.tools)
    assert b"s3cret" not in everything_in(office.database) + f"{logs}{sent(seen)}".encode()


async def test_a_secret_must_come_from_the_environment_and_opens_no_port(office, dana):
    def configure(secret):
        on = {"webhook": {"secret": secret, "channel": "#general"}}
        entry = {"enabled": True, "owner": dana.id, "task": "Explain.", "on": on}
        office.configure(triggers={"builds": entry})

    office.variables |= {"HOOK": SECRET, "BLANK": " "}
    await office.restart()
    for secret, fault in ("", "secret"), ("written", "environment"), ("${BLANK}", "BLANK is not"):
        with pytest.raises(ValueError, match=fault):
            configure(secret)
    configure("${HOOK}")
    await office.restart()
    assert office.bot.port is None


async def test_a_channel_that_is_not_there_pauses_the_trigger(office, model, dana):
    await add_webhook(office, dana, on={"webhook": {"secret": "${HOOK}", "channel": "#gone"}})
    await post(office.bot)
    await office.settled()
    (told,) = dana.dm.messages
    assert "I paused your trigger" in told.text
    assert model.requests == []
