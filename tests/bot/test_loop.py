import asyncio
import json
import sqlite3
from contextlib import closing

import pytest
from pydantic import BaseModel, field_validator

from grokdesk import Context, action
from grokdesk.testing.xai import Call, Gate, Say, Search


class Order(BaseModel):
    code: str

    @field_validator("code")
    @classmethod
    def known(cls, code):
        return {"a": "apples"}[code]


@action(read_only=True, private=False)
def double(number: int) -> int:
    """Double a number."""
    return number * 2


@action(read_only=True)
def look_up(order: Order) -> str:
    """Look an order up."""
    return order.code


def error_of(model):
    (result,) = model.requests[-1].results
    return json.loads(result)["error"]


@pytest.mark.needs("server_tools")
async def test_every_client_call_in_a_round_gets_a_result_and_no_server_call_does(
    office, model, dana
):
    office.install(double)
    office.configure(model={"max_turns": 3})
    model.will(Call("double", {"number": 1}), Search("news"), Call("double", {"number": 4}))
    model.will_say("2 and 8.")
    thread = await dana.says("@Grok double these")
    assert [(m.role, m.text) for m in model.requests[1].news] == [("tool", "2"), ("tool", "8")]
    assert [request.proto.max_turns for request in model.requests] == [3, 3]
    assert thread.answers == ["2 and 8."]


async def test_read_only_calls_run_at_the_same_time(office, model, dana):
    everyone = asyncio.Barrier(3)

    @action(read_only=True)
    async def meet(name: str) -> str:
        """Return once all three have come."""
        await everyone.wait()
        return name

    office.install(meet, timeout_seconds=5)
    model.will(*(Call("meet", {"name": name}) for name in "abc"))
    model.will_say("Met.")
    await dana.says("@Grok meet")
    assert model.requests[1].results == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (Call("double", '{"number": '), "not valid JSON"),
        (Call("double", {"number": "two"}), "number: Input should be a valid integer"),
        (Call("triple", {"number": 2}), "no action called triple"),
        (Call("look_up", {"order": {"code": "z"}}), "KeyError"),
    ],
)
async def test_a_bad_call_goes_back_to_the_model_as_an_error(office, model, dana, call, words):
    office.install(double)
    office.install(look_up)
    model.will(call)
    model.will_say("Sorry.")
    thread = await dana.says("@Grok go")
    assert words in error_of(model)
    assert thread.answers == ["Sorry."]


@pytest.mark.parametrize("read_only", [True, False])
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (None, "timed out"),
        (ValueError("no rota"), "ValueError: no rota"),
        (TimeoutError("the CRM is slow"), "the CRM is slow"),
        (asyncio.CancelledError(), "was cancelled"),
    ],
)
async def test_an_action_that_hangs_or_raises_gives_an_error(
    office, model, dana, read_only, fault, words
):
    @action(read_only=read_only)
    async def fragile() -> str:
        """Go wrong."""
        raise fault or await asyncio.Future()

    office.install(fragile, approval="none", timeout_seconds=5 if fault else 0.01)
    model.will_call("fragile")
    model.will_say("Sorry.")
    thread = await dana.says("@Grok go")
    assert words in error_of(model)
    assert ("Outcome unknown" in error_of(model)) != read_only
    assert thread.answers == ["Sorry."]


@pytest.mark.parametrize("read_only", [True, False])
async def test_an_action_whose_task_group_fails_leaves_its_thread_at_work(
    office, model, dana, read_only
):
    async def fail():
        raise ValueError("no rota")

    @action(read_only=read_only)
    async def fan_out() -> str:
        """Ask several services at once."""
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(fail())
        except* ValueError:
            pass
        return "Some answered."

    office.install(fan_out, approval="none")
    model.will_call("fan_out")
    model.will(gate := Gate())
    thread = await dana.says("@Grok go", wait=False)
    await gate.reached()
    await dana.says("@Grok stop", to=thread)
    model.will_say("Still here.")
    await dana.says("@Grok and now?", to=thread)
    assert thread.answers[-1] == "Still here."


async def test_an_html_entity_that_breaks_a_call_lets_the_model_try_again(office, model, dana):
    @action(read_only=True)
    def query(sql: str) -> list:
        """Run SQL."""
        with closing(sqlite3.connect(":memory:")) as db:
            return db.execute(sql).fetchall()

    office.install(query)
    model.will_call("query", sql="select a from (select 3 a) where a &lt; 5")
    model.will_call("query", sql="select a from (select 3 a) where a < 5")
    model.will_say("3.")
    await dana.says("@Grok which?")
    assert "error" in json.loads(model.requests[1].results[0])
    assert model.requests[2].results == ["[[3]]"]


@pytest.mark.every_way
async def test_a_turn_ends_with_a_word_at_max_rounds_and_can_be_continued(office, model, dana):
    office.configure(limits={"max_rounds": 3})
    model.responder = lambda _: [Call("missing")]
    thread = await dana.says("@Grok go")
    assert len(model.requests) == 3
    (reply,) = thread.replies
    assert "limit of 3 steps" in reply.text
    assert not reply.streaming

    model.responder = lambda _: [Say("Done.")]
    await dana.says("@Grok continue", to=thread)
    assert thread.answers == ["Done."]


async def test_rounds_are_counted_across_an_approval(office, model, dana, team):
    office.configure(limits={"max_rounds": 2})
    model.will_call("send_team_message", channel="team", message="Hello")
    model.responder = lambda _: [Call("missing")]
    thread = await dana.says("@Grok go")
    await dana.clicks("Approve", on=thread.cards[0])
    assert (len(model.requests), len(team.messages)) == (2, 1)
    assert "limit of 2 steps" in thread.last.text


@pytest.mark.every_way
async def test_a_turn_that_fails_mid_call_leaves_no_call_open(office, model, dana):
    @action
    async def spoil(ctx: Context) -> str:
        """Put something other than text on the receipt."""
        ctx.receipt.append(None)
        return "ok"

    office.install(spoil, approval="none")
    model.will_call("spoil")
    thread = await dana.says("@Grok go")
    assert "went wrong" in thread.last.text
    model.will_say("I am not sure.")
    await dana.says("@Grok did it work?", to=thread)
    assert "Outcome unknown" in error_of(model)


async def test_a_file_beside_the_manifest_adds_an_action(office, model, dana):
    (office.folder / "actions").mkdir()
    (office.folder / "actions" / "calendar.py").write_text(
        "from grokdesk import Context, action\n"
        "@action(read_only=True)\n"
        "def next_meeting(ctx: Context) -> str:\n"
        "    'Name the next meeting.'\n"
        "    return ctx.requester.id + ctx.options['room']\n"
    )
    office.configure(actions={"next_meeting": {"enabled": True, "options": {"room": " in B"}}})
    await office.restart()
    model.will_call("next_meeting")
    model.will_say("Room B.")
    await dana.says("@Grok where next?")
    assert "next_meeting" in model.requests[0].functions
    assert model.requests[1].results == [f"{dana.id} in B"]
