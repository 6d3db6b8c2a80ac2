import asyncio

import pytest
from xai_sdk.proto import chat_pb2

from grokdesk.errors import ModelBusy, ModelError
from grokdesk.records import TICKS_PER_USD, ServerTool
from grokdesk.testing.xai import Call, Gate, Pause, Replay, Say, Search, Spend

WEB = (ServerTool("web_search"),)


def output(index, role="ROLE_ASSISTANT", finish=None, **delta):
    chunk = chat_pb2.GetChatCompletionChunk()
    chunk.outputs.add(index=index, finish_reason=finish, delta=chat_pb2.Delta(role=role, **delta))
    return chunk


async def test_research_and_an_action_share_one_response(xai, ask):
    xai.will(
        Say(["Let me ", "look."]),
        Search("scores", ["https://a.example", "https://b.example"], output="raw page"),
        Search("table", ["https://a.example"], failed=True),
        Say("Found it."),
        Call("post", {"text": "3-1"}),
    )
    item = (await ask(tools=WEB)).item

    assert item.text == "".join(ask.written) == "Let me look.\n\nFound it."
    assert [(call.name, call.arguments) for call in item.calls] == [("post", '{"text": "3-1"}')]
    assert item.sources == ("https://a.example", "https://b.example")
    assert item.tools_used == ("web_search",)
    assert [step.state for step in ask.steps] == ["running", "done", "running", "failed"]
    assert [(step.name, step.id) for step in ask.steps[::2]] == [
        (tool, call.id) for tool, call in ask.usage.server_calls
    ]


async def test_a_search_whose_end_is_not_reported_is_done_once_grok_moves_on(xai, ask):
    search = chat_pb2.ToolCall(id="s1", type="TOOL_CALL_TYPE_WEB_SEARCH_TOOL")
    gate = Gate()
    xai.will(
        Replay([output(0, tool_calls=[search]), output(2, content="So")]),
        gate,
        Replay([output(2, finish="REASON_STOP")]),
    )
    asking = asyncio.create_task(ask())
    await ask.wrote.wait()
    assert [step.state for step in ask.steps] == ["running", "done"]
    gate.release()
    assert (await asking).item.text == "So"


async def test_a_call_with_no_type_is_a_client_call(xai, ask):
    call = chat_pb2.ToolCall(id="c1", function=chat_pb2.FunctionCall(name="post"))
    xai.will(Replay([output(0, tool_calls=[call], finish="REASON_TOOL_CALLS")]))
    assert [call.name for call in (await ask()).item.calls] == ["post"]


@pytest.mark.parametrize(("usd", "ticks"), [(0.5, TICKS_PER_USD // 2), (0, 0), (None, None)])
async def test_usage_counts_reasoning_and_the_reported_cost(xai, ask, usd, ticks):
    xai.will(Say(["word"] * 10), usd=usd, reasoning_tokens=900)
    await ask()
    assert (ask.usage.started, ask.usage.output_tokens, ask.usage.ticks) == (True, 910, ticks)


@pytest.mark.parametrize("finish", ["REASON_MAX_LEN", "REASON_MAX_CONTEXT", "REASON_TIME_LIMIT"])
async def test_an_answer_that_hits_a_limit_is_marked(xai, ask, finish):
    xai.will(Say("Half an"), finish=finish)
    assert (await ask()).cut_short


@pytest.mark.parametrize(
    "parts", [[], [Say("Half")], [Call("post", "{")], [Search("q")], [Search("q"), Say("Half")]]
)
async def test_a_stream_that_just_ends_is_not_an_answer(xai, ask, parts):
    xai.will(*parts, finish=None)
    with pytest.raises(ModelBusy, match="broke off"):
        await ask(tools=WEB)
    assert ask.usage.started


async def test_a_silent_stream_is_ended_at_xai_too(xai, ask):
    gate = Gate()
    xai.will(gate)
    with pytest.raises(ModelError, match="silent"):
        await ask(silence_seconds=1)
    await gate.cancelled()
    assert ask.usage.started


async def test_a_slow_stream_is_not_a_silent_one(xai, ask):
    xai.will(*[Say("."), Pause(0.1)] * 12)
    assert (await ask(silence_seconds=1)).item.text == "." * 12


async def test_cancelling_before_the_first_chunk_ends_the_rpc(xai, ask):
    gate = Gate()
    xai.will(gate)
    asking = asyncio.create_task(ask())
    await gate.reached()
    asking.cancel()

    await gate.cancelled()
    assert asking.cancelled()
    assert ask.usage.started


async def test_cancelling_mid_answer_ends_the_rpc_and_keeps_the_usage(xai, ask):
    gate = Gate()
    xai.will(Say("Half"), gate, usd=1)
    asking = asyncio.create_task(ask())
    await ask.wrote.wait()
    await gate.reached()
    asking.cancel()

    await gate.cancelled()
    assert (ask.usage.response_id, ask.usage.ticks) == (xai.requests[0].id, TICKS_PER_USD // 2)


@pytest.mark.parametrize("loop_turns", range(1, 25))
async def test_no_moment_of_cancelling_leaves_the_rpc_running(xai, ask, loop_turns):
    xai.will_say("Connected.")
    await ask()
    gate = Gate()
    xai.responder = lambda seen: [Say("Half"), gate] if seen.proto.max_turns == 1 else [Say("Hi")]
    asking = asyncio.create_task(ask(max_turns=1))
    for _ in range(loop_turns):
        await asyncio.sleep(0)
    asking.cancel()
    await asyncio.wait([asking])

    await ask()  # by its end, the cancelled request has arrived if it ever will
    async with asyncio.timeout(5):
        while xai.open_streams:
            await ask()
    assert asking.cancelled()


async def test_the_chains_size_is_that_of_the_last_step(xai, ask):
    chunk = chat_pb2.GetChatCompletionChunk(usage={"prompt_tokens": 900_000})
    delta = chat_pb2.Delta(role="ROLE_ASSISTANT", content="Found.")
    chunk.outputs.add(delta=delta, finish_reason="REASON_STOP")
    chunk.usage.MergeFromString(bytes([0x90, 1, 100, 0x98, 1, 7]))  # fields 18 and 19
    xai.will(Replay([chunk]))
    await ask()
    assert (ask.usage.input_tokens, ask.usage.context_tokens) == (900_000, 107)


async def test_a_response_that_has_made_its_client_call_is_not_cancelled(xai, ask):
    ask.is_over_limit = lambda: (ask.usage.ticks or 0) > 0.9e10
    xai.will(Call("post"), Spend(1), finish=None)
    completion = await ask()
    assert (completion.over_limit, len(completion.item.calls)) == (False, 1)
