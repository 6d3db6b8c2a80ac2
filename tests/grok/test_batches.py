from dataclasses import replace
from unittest.mock import Mock

import pytest
from grpc import StatusCode

from grokdesk.config import Environment
from grokdesk.errors import BatchClosed, ModelBusy, ModelError
from grokdesk.grok.client import Grok, Router
from grokdesk.records import Function, Item, Prompt, ServerTool, Usage, to_ticks
from grokdesk.testing.xai import Call, Fail, Say, Search

RECORD = Function("record", "Record the row.", {"type": "object", "properties": {}})


def prompt(text, **settings):
    return Prompt("grok-4.3", "Be brief.", (Item("user", text),), functions=(RECORD,), **settings)


def rows(count):
    return [(f"r{number}", prompt(f"row {number}")) for number in range(count)]


@pytest.fixture
async def batches(xai):
    xai.responder = lambda seen: [Say(seen.messages[-1].text[:20])]
    async with Grok(xai.api_key, xai.host, insecure=True) as grok:
        yield grok.batches


async def read(batches, batch):
    pages = [await batches.results(batch)]
    while pages[-1].next:
        pages.append(await batches.results(batch, pages[-1].next))
    return {result.id: result for page in pages for result in page.results}


async def test_lost_replies_cost_nothing_twice_and_results_join_by_id(xai, batches):
    xai.batches.page_size = 2
    xai.batches.lose_reply("CreateBatch")
    xai.batches.lose_reply("AddBatchRequests")
    with pytest.raises(ModelBusy):
        await batches.create("mine")
    for name in "abc":
        await batches.create(name)
    batch = await batches.find("mine")
    with pytest.raises(ModelBusy):
        await batches.add(batch, rows(5))
    await batches.add(batch, rows(5))

    results, status = await read(batches, batch), await batches.status(batch)
    assert {id_: r.item.text for id_, r in results.items()} == {
        f"r{n}": f"row {n}" for n in range(5)
    }
    assert set(xai.batches.charges.values()) == {1}
    assert (status.requests, status.succeeded, status.pending) == (5, 5, 0)
    assert status.ticks == sum(r.usage.ticks for r in results.values()) == to_ticks(0.005)
    assert await batches.find("nobody's") is None


async def test_a_further_round_carries_the_search_and_its_encrypted_state(xai, batches):
    xai.will(Search("acme", ["https://acme.example"]), Say("Found."), Call("record", id=""))
    first = prompt("Acme", tools=(ServerTool("web_search"),), tool_choice="required")
    batch = await batches.create("rounds")
    await batches.add(batch, [("one", first)])
    item = (await read(batches, batch))["one"].item
    assert (item.text, item.sources) == ("Found.", ("https://acme.example",))
    assert item == (await read(batches, batch))["one"].item

    items = (*first.items, item, Item("tool", "Again.", answers=item.calls[0].id))
    await batches.add(batch, [("two", replace(first, items=items, tool_choice="record"))])
    sent = xai.batches.requests
    assert [seen.tool_choice for seen in sent] == ["required", "record"]
    assert [bool(m.encrypted_content) for m in sent[1].proto.messages] == [0, 0, 1, 1, 1, 0]


@pytest.mark.parametrize("choice", ["auto", "required", "record"])
@pytest.mark.parametrize("api", ["responses", "chat_completions"])
async def test_a_live_request_carries_its_tool_choice(xai, api, choice):
    xai.will(Call("record"))
    async with Router(xai.api_key, Environment.of(xai.environment)) as router:
        await router.ask(prompt("x", api=api, tool_choice=choice), Mock(), Usage())
    assert xai.requests[0].tool_choice == choice


async def test_an_add_is_all_or_nothing(xai, batches):
    batch = await batches.create("strict")
    await batches.add(batch, rows(1))
    with pytest.raises(ModelError, match="choose another for table jobs"):
        await batches.add(batch, [*rows(3), ("new", replace(prompt("x"), model="grok-4.7"))])
    with pytest.raises(ModelError, match="has changed"):
        await batches.add(batch, [("new", prompt("x")), ("r0", prompt("other"))])
    assert (await batches.status(batch)).requests == 1
    xai.problems.remove("r0 exists with another body.")


@pytest.mark.slow
async def test_large_pages_are_split_under_the_cap_both_ways(xai, batches):
    large = "x" * 2**20
    xai.responder = lambda seen: [Say([large])]
    batch = await batches.create("large")
    await batches.add(batch, [(str(number), prompt(large)) for number in range(25)])
    assert xai.batches.calls["AddBatchRequests"] == 2
    assert len(await read(batches, batch)) == 25
    with pytest.raises(ModelError, match="huge is over"):
        await batches.add(batch, [("huge", prompt(large * 20))])


async def test_a_failed_row_says_why_and_whether_to_try_again(xai, batches):
    xai.will(Fail(StatusCode.INTERNAL, xai.api_key))
    xai.will(Fail(StatusCode.PERMISSION_DENIED, "Content violates usage guidelines"))
    xai.will(Say("Half"), finish=None)
    batch = await batches.create("failures")
    await batches.add(batch, rows(3))
    results = await read(batches, batch)
    assert [(r.error, r.passing, r.usage.started) for _, r in sorted(results.items())] == [
        ("xAI failed while working on it.", True, False),
        ("xAI's safety checks refused it.", False, False),
        ("Grok's answer broke off.", True, True),
    ]


async def test_a_cancelled_row_can_still_succeed(xai, batches):
    xai.batches.hold()
    xai.batches.late_successes = 1
    batch = await batches.create("cancelled")
    await batches.add(batch, rows(4))
    xai.batches.release(1)
    await batches.cancel(batch)
    assert sum(r.cancelled for r in (await read(batches, batch)).values()) == 3
    assert sum(r.cancelled for r in (await read(batches, batch)).values()) == 2
    with pytest.raises(BatchClosed):
        await batches.add(batch, rows(5))


async def test_the_reason_why_xai_cancelled_is_given_without_the_key(xai, batches):
    xai.batches.hold()
    batch = await batches.create("dropped")
    await batches.add(batch, rows(1))
    xai.batches.cancel_by_xai(f"{xai.api_key} was revoked")
    status = await batches.status(batch)
    assert (status.is_cancelled, status.cancelled, status.reason) == (True, 1, "[key] was revoked")


async def test_a_result_that_is_not_yet_visible_is_left_for_the_next_reading(xai, batches):
    xai.responder = lambda _: [Say("Done.")]
    xai.batches.unseen_readings = 1
    batch = await batches.create("lagging")
    await batches.add(batch, rows(1))
    assert (await batches.results(batch)).results == ()
    assert [result.item.text for result in (await batches.results(batch)).results] == ["Done."]


async def test_a_row_refused_for_its_content_is_marked_for_its_fee(xai, batches):
    xai.will(Fail(StatusCode.PERMISSION_DENIED, "Content violates usage guidelines"))
    batch = await batches.create("refused")
    await batches.add(batch, rows(1))
    (result,) = (await batches.results(batch)).results
    assert result.usage.is_refused
