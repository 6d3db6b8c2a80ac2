"""Using the model with nothing stored at xAI, and changing its API in mid-thread."""

import pytest
from structlog.testing import capture_logs

from grokdesk.agent.store.transcript import erase_turn
from grokdesk.errors import SetupError
from grokdesk.grok import client as router
from grokdesk.testing.xai import Call, Gate, Say, Search

UNSTORED = {"api": "responses", "store": False}
REPORT = {"title": "Paris", "content": "It is the capital."}


def sealed(request):
    return [message for message in request.proto.messages if message.encrypted_content]


async def follows_up(model, person, thread):
    model.will_say("Yes.")
    await person.says("@Grok sure?", to=thread)
    return model.requests[-1]


async def test_unstored_responses_go_back_whole_until_xai_cannot_decrypt_them(office, model, dana):
    office.configure(model=UNSTORED)
    model.will(Search("capital"), Call("create_report", REPORT, id=""))
    model.will_say("Paris.")
    thread = await dana.says("@Grok the capital of France?")
    assert len(sealed(model.requests[1])) == 3  # the search, its result and the call

    model.expire_chains()
    retry = await follows_up(model, dana, thread)
    assert (len(sealed(model.requests[-2])), sealed(retry)) == (4, [])
    assert "France" in retry.text
    assert len(sealed(await follows_up(model, dana, thread))) == 1

    office.configure(model={"name": "grok-4.5"})
    assert sealed(await follows_up(model, dana, thread)) == []
    assert thread.answers == ["Paris.", "Yes.", "Yes.", "Yes."]
    assert model.stored == set()
    assert not any(request.previous_response_id for request in model.requests)


async def test_an_erasure_drops_encrypted_state_even_in_flight(office, model, dana):
    office.configure(model=UNSTORED)
    model.will_say("Hello.")
    thread = await dana.says("@Grok hello")
    await follows_up(model, dana, thread)
    model.will(gate := Gate(), Say("Late."))
    await dana.says("@Grok and now?", to=thread, wait=False)
    await gate.reached()
    db = office.bot.services.db
    await db.run(lambda: erase_turn(db, db.value("select turn from items order by id limit 1")))
    gate.release()
    await office.settled()
    assert len(sealed(model.requests[-1])) == 2
    assert sealed(await follows_up(model, dana, thread)) == []


async def test_a_thread_goes_on_through_every_change_of_api(office, model, dana):
    office.configure(model={"api": "responses", "store": True})
    model.will(Search("capital"), Call("create_report", REPORT))
    model.will_say("Paris.")
    thread = await dana.says("@Grok the capital of France?")
    for change in (
        {"store": False},
        {"api": "chat_completions"},
        {"api": "responses", "store": True},
    ):
        office.configure(model=change)
        request = await follows_up(model, dana, thread)
        assert (request.previous_response_id, sealed(request)) == ("", [])
        assert "France" in request.text
    assert len(model.rest.bodies) == 1
    assert thread.answers == ["Paris.", "Yes.", "Yes.", "Yes."]

    office.configure(model={"api": "chat_completions"})
    assert len(model.stored) == 3
    for response_id in model.stored:
        await office.bot.services.model.forget(response_id)
    assert model.stored == set()


async def test_chat_completions_says_at_start_what_it_lacks(office, model, dana, monkeypatch):
    office.configure(model={"api": "chat_completions"})
    with capture_logs() as logs:
        await office.restart()
    (line,) = [log for log in logs if "no server tools" in log["event"]]
    assert "web_search" in line["tools"]

    monkeypatch.setattr(router, "find_spec", lambda _: None)
    assert "openai extra" in (await dana.says("@Grok hello")).last.text
    with pytest.raises(SetupError, match="needs the openai extra"):
        await office.restart()
