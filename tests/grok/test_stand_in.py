import grpc
import pytest
from xai_sdk import AsyncClient
from xai_sdk.chat import system, tool, tool_result, user

from grokdesk.errors import ModelError
from grokdesk.testing.xai import Call, Say, Search

OBJECT = {"type": "object"}


@pytest.fixture
async def send(xai):
    async with AsyncClient(xai.api_key, api_host=xai.host, use_insecure_channel=True) as client:

        async def send(*messages, model="grok-4.3", **settings):
            chat = client.chat.create(model, messages=messages or [user("Hi")], **settings)
            return [response async for response, _ in chat.stream()][-1]

        yield send


def taking(schema):
    return [tool("f", "", OBJECT | {"properties": {"a": schema}})]


@pytest.mark.parametrize(
    ("tools", "problem"),
    [
        ([tool("f", "", OBJECT)] * 2, "Duplicate"),
        ([tool("tool_search", "", OBJECT)], "reserved"),
        ([tool(f"f{n}", "", OBJECT) for n in range(129)], "At most"),
        ([tool("f", "", {"type": "string"})], "must be an object"),
        (taking({"anyOf": [{"maxLength": 1}]}), "maxLength"),
        (taking({"enum": []}), "empty enum"),
        (taking({"items": [{}]}), "list as items"),
        (taking(True), "true or false"),
    ],
)
async def test_bad_tools_are_refused(xai, send, tools, problem):
    with pytest.raises(grpc.RpcError, match=problem):
        await send(tools=tools)
    assert problem in xai.problems.pop()


@pytest.mark.parametrize(
    ("messages", "problem"),
    [
        ([user("And?")], "left unanswered"),
        ([tool_result("ok", "other")], "No call 'other'"),
        ([tool_result("ok", "c1")] * 2, "No call 'c1'"),
        ([tool_result("", "c1")], "content element"),
        ([tool_result("ok", "c1"), system("Again")], "one system prompt"),
    ],
)
async def test_a_bad_continuation_is_refused(xai, send, messages, problem):
    xai.will(Call("f", id="c1"))
    first = await send(store_messages=True)
    with pytest.raises(grpc.RpcError, match=problem):
        await send(*messages, previous_response_id=first.id)
    assert problem in xai.problems.pop()


async def test_a_server_call_takes_no_result(xai, send):
    xai.will(Search("q", tool="attachment_search"), Say("Done."))
    first = await send(store_messages=True)
    with pytest.raises(grpc.RpcError):
        await send(tool_result("ok", first.tool_calls[0].id), previous_response_id=first.id)
    assert "No call" in xai.problems.pop()


async def test_a_response_that_was_not_stored_cannot_be_continued(xai, send):
    xai.will_say("Hi.")
    first = await send()
    with pytest.raises(grpc.RpcError):
        await send(previous_response_id=first.id)
    assert "not found" in xai.problems.pop()


@pytest.mark.parametrize(
    ("responder", "problem"),
    [(None, "no response is scripted"), (lambda _: [Search("q")], "web_search was not offered")],
)
async def test_a_fault_in_the_script_is_noted(xai, ask, responder, problem):
    xai.responder = responder
    with pytest.raises(ModelError):
        await ask()
    assert problem in xai.problems.pop()


async def test_the_responder_answers_once_the_queue_is_empty(xai, ask):
    xai.will_say("Queued.")
    xai.responder = lambda seen: [Say(seen.messages[-1].text.upper())]
    assert [(await ask()).item.text for _ in range(2)] == ["Queued.", "HELLO"]


@pytest.mark.parametrize("settings", [{"tools": [tool("f", "", OBJECT)]}, {"max_tokens": 9}])
async def test_a_multi_agent_model_takes_no_function_or_token_limit(xai, send, settings):
    with pytest.raises(grpc.RpcError, match="not supported for multi-agent"):
        await send(model="grok-4.20-multi-agent", **settings)
    assert len(xai.problems) == 1
    xai.problems.clear()
