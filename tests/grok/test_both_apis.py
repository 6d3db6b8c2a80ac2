"""What gRPC and Chat Completions must do alike."""

import random

import pytest
from grpc import StatusCode

from grokdesk.errors import ContentRefused, ModelBusy
from grokdesk.grok.client import Grok
from grokdesk.grok.completions.client import ChatCompletions
from grokdesk.grok.protocol import CITATION_MARKUP, TextFilter
from grokdesk.records import Attachment, Function, Item, ServerTool, ToolCall
from grokdesk.testing.xai import Call, Gate, Say
from tests.grok.conftest import Asker

CITATION = '{render_inline_citation citation_id="3"}'


@pytest.fixture(params=["grpc", "chat_completions"])
async def ask(request, xai):
    if request.param == "grpc":
        async with Grok(xai.api_key, xai.host, insecure=True) as grok:
            yield Asker(grok)
    else:
        client = ChatCompletions(xai.api_key, xai.rest.url)
        yield Asker(client)
        await client.aclose()


async def test_a_request_names_its_conversation_and_asker_and_counts_the_cache(xai, ask):
    xai.will(Say("Hello."), cached_tokens=2)
    await ask(conversation="c1", safety_identifier="u1")
    (seen,) = xai.requests
    assert (seen.conversation, seen.proto.safety_identifier) == ("c1", "u1")
    assert ask.usage.cached_tokens == 2


async def test_a_refusal_for_content_is_marked_for_its_fee(xai, ask):
    xai.will_fail(StatusCode.PERMISSION_DENIED, "Content violates usage guidelines")
    with pytest.raises(ContentRefused):
        await ask()
    assert ask.usage.is_refused


async def test_a_request_over_its_limit_is_cancelled_and_keeps_its_text(xai, ask):
    ask.is_over_limit = lambda: bool(ask.written)
    xai.will(Say("So far"), Gate(), Say(" and more"))
    completion = await ask()
    assert completion.over_limit
    assert (completion.item.text, completion.item.response_id) == ("So far", "")


async def test_an_answer_that_passes_the_limit_only_as_it_ends_is_whole(xai, ask):
    ask.is_over_limit = lambda: (ask.usage.ticks or 0) > 0.9e10
    xai.will(Say("All of it."), usd=1)
    assert not (await ask()).over_limit


async def test_whole_calls_need_no_finish_reason(xai, ask):
    xai.will(Call("look_up", {"name": "Ada"}), finish=None)
    assert [call.name for call in (await ask()).item.calls] == ["look_up"]

    xai.will(Call("look_up", '{"name": "A'), finish=None)
    with pytest.raises(ModelBusy):
        await ask()


async def test_citation_markup_is_removed_across_chunks(xai, ask):
    xai.will_say(f"Lens won.{CITATION} Use {{braces}} and {{r", chunk_size=7)
    completion = await ask()
    assert completion.item.text == "".join(ask.written) == "Lens won. Use {braces} and {r"


def test_the_filter_gives_the_same_text_however_it_is_cut():
    chance = random.Random(1)
    words = [CITATION, "{render_inline_citation(citation_id=4)}", "{", "}", "{render", "a ", "\n"]
    for _ in range(300):
        text = "A" + "".join(chance.choices(words, k=8))
        cuts = [0, *sorted(chance.choices(range(len(text)), k=6)), len(text)]
        citations = TextFilter()
        pieces = [citations.feed(text[cuts[n] : cuts[n + 1]]) for n in range(len(cuts) - 1)]
        assert "".join(pieces) + citations.flush() == CITATION_MARKUP.sub("", text)


async def test_a_lone_surrogate_is_replaced_wherever_it_is(xai, ask):
    odd = "a\ud83db"
    schema = {"type": "object", "properties": {odd: {"description": odd}}}
    xai.will_say("Fine.")
    await ask(
        Item("user", odd, attachments=(Attachment(odd, "application/pdf", "AAAA"),)),
        Item("assistant", odd, calls=(ToolCall("c1", odd, f'"{odd}"'),)),
        Item("tool", odd, answers="c1"),
        instructions=odd,
        functions=(Function("find", odd, schema),),
        tools=(ServerTool("web_search", {"allowed_domains": [odd]}),),
    )
    assert xai.requests[0].history[-1].text == "a\ufffdb"
