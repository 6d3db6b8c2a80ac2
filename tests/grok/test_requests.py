from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xai_sdk.proto import chat_pb2

from grokdesk.errors import ChainLost
from grokdesk.grok.schemas import portable
from grokdesk.records import Function, Item, ServerTool, ToolCall
from grokdesk.testing.xai import Call, Message


async def test_a_follow_up_sends_only_what_is_new(xai, ask):
    xai.will_say("Hi.")
    xai.will_say("Noted.")
    first = await ask()
    await ask(Item("note", "It was approved."), previous_response_id=first.item.response_id)

    opening, follow_up = xai.requests
    assert opening.messages == [Message("system", "Be brief."), Message("user", "Hello")]
    assert follow_up.previous_response_id == opening.id
    assert follow_up.messages == [Message("user", "It was approved.")]
    assert [m.text for m in follow_up.history] == ["Be brief.", "Hello", "Hi.", "It was approved."]


async def test_a_lost_chain_can_be_rebuilt_with_its_calls_and_results(xai, ask):
    xai.will(Call("weather", '{"city": ', id="c1"))
    xai.will_say("Sunny.")
    called = (await ask()).item
    result = Item("tool", "Bad JSON", answers="c1")
    xai.expire_chains()

    with pytest.raises(ChainLost):
        await ask(result, previous_response_id=called.response_id)
    await ask(Item("user", "Hello"), called, result)

    assert xai.requests[-1].messages[2:] == [
        Message("assistant", "", calls=(ToolCall("c1", "weather", "{}"),)),
        Message("tool", "Bad JSON", answers="c1"),
    ]


async def test_calls_with_missing_or_repeated_ids_can_each_be_answered(xai, ask):
    xai.will(*(Call("weather", id=call_id) for call_id in ["", "", "same", "same"]))
    xai.will_say("Continued.")
    xai.will_say("Rebuilt.")
    called = (await ask()).item
    ids = [call.id for call in called.calls]
    results = [Item("tool", "Sunny", answers=call_id) for call_id in ids]

    await ask(*results, previous_response_id=called.response_id)
    await ask(Item("user", "Hello"), called, *results)

    assert len(set(ids) - {""}) == 4
    assert [m.answers for m in xai.requests[1].messages] == ["", "", "same", "same"]
    assert [m.answers for m in xai.requests[2].messages[3:]] == ids


@pytest.mark.parametrize(
    ("text", "sent"), [("a\ud83db", "a\ufffdb"), ("", "(empty)"), (" ", "(empty)")]
)
async def test_text_that_the_wire_would_refuse_is_still_sent(xai, ask, text, sent):
    xai.will_say("Fine.")
    await ask(
        Item("user", text),
        Item("assistant", text, calls=(ToolCall("c1", "f", text),)),
        Item("tool", text, answers="c1"),
        Item("assistant", text),
        Item("note", text),
        instructions=text,
        functions=(Function("f", text, {"type": "object", "description": text}),),
    )
    assert [m.text for m in xai.requests[0].messages[-3:]] == [sent] * 3


async def test_settings_and_tool_options_reach_xai(xai, ask):
    xai.will_say("Fine.")
    tools = (
        ServerTool("web_search", {"allowed_domains": ["example.com"]}),
        ServerTool("x_search", {"from_date": datetime(2026, 1, 1, tzinfo=UTC)}),
        ServerTool("code_execution"),
        ServerTool("collections_search", {"collection_ids": ["handbook"]}),
    )
    await ask(tools=tools, max_turns=3, max_tokens=99, reasoning_effort="low")

    sent = xai.requests[0].proto
    assert xai.requests[0].tools == [tool.name for tool in tools]
    assert sent.tools[0].web_search.allowed_domains == ["example.com"]
    assert (sent.model, sent.max_turns, sent.max_tokens) == ("grok-4.3", 3, 99)
    assert sent.reasoning_effort == chat_pb2.EFFORT_LOW
    assert sent.include == [chat_pb2.INCLUDE_OPTION_VERBOSE_STREAMING]


async def test_limits_that_endpoints_refuse_are_put_in_words(xai, ask):
    xai.will_say("Fine.")
    tags = {"type": "array", "minItems": 1, "items": {"anyOf": [{"maxLength": 9}]}}
    schema = {
        "type": "object",
        "properties": {"tags": tags, "code": {"$ref": "#/$defs/Code"}},
        "$defs": {"Code": {"description": "A code.", "pattern": "^(?!x)"}},
    }
    await ask(functions=(Function("tag", "Tag it.", schema),))

    sent = xai.requests[0].functions["tag"]
    assert sent["properties"]["tags"] == {
        "type": "array",
        "description": "Minimum number of items: 1.",
        "items": {"anyOf": [{"description": "Maximum length: 9."}]},
    }
    assert sent["$defs"]["Code"] == {
        "description": "A code. Must match the regular expression ^(?!x)"
    }
    assert tags["minItems"] == 1


names = st.sampled_from(["pattern", "maxLength", "properties", "items", "description"])
schemas_without_limits = st.recursive(
    st.fixed_dictionaries({"default": st.dictionaries(names, st.integers())}),
    lambda inner: st.fixed_dictionaries({"properties": st.dictionaries(names, inner)}),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(schemas_without_limits)
def test_properties_and_defaults_named_like_keywords_are_kept(schema):
    assert portable(schema) == schema


async def test_forgetting_deletes_the_stored_response_and_can_be_repeated(xai, ask):
    xai.will_say("Hi.")
    response_id = (await ask()).item.response_id
    assert xai.stored == {response_id}

    await ask.grok.forget(response_id)
    await ask.grok.forget(response_id)
    assert xai.stored == set()
