import asyncio

import pytest
from grpc import StatusCode

from grokdesk.config import Environment
from grokdesk.errors import ContextFull, ModelBusy, ModelError, SetupError
from grokdesk.grok.client import Router
from grokdesk.records import Attachment, Function, Item, to_ticks
from grokdesk.testing.xai import Call, Fail, Gate, Say


@pytest.fixture
async def ask(xai, ask):
    async with Router(xai.api_key, Environment.of(xai.environment)) as ask.grok:

        async def by_chat_completions(*items, **settings):
            return await ask(*items, api="chat_completions", **settings)

        by_chat_completions.latest = ask
        yield by_chat_completions


async def test_calls_come_in_fragments_and_go_back_with_their_results(xai, ask):
    arguments = '{"city": "Llanfairpwllgwyngyll", "days": 3}'
    xai.will(Call("weather", arguments, id="a"), Call("weather", id="a"), reasoning_tokens=50)
    weather = Function("weather", "Look.", {"type": "object"})
    item = (await ask(functions=(weather,), max_tokens=9, reasoning_effort="low")).item
    usage = ask.latest.usage
    assert [call.arguments for call in item.calls] == [arguments, "{}"]
    assert len({call.id for call in item.calls}) == 2
    assert (item.response_id, usage.response_id) == ("", "")
    assert (usage.output_tokens, usage.ticks) == (52, to_ticks(0.001))

    xai.will(Say("Wet"), finish="REASON_MAX_LEN", usd=None)
    results = [Item("tool", "rain", answers=call.id) for call in item.calls]
    assert (await ask(Item("user", "Hello"), item, *results)).cut_short
    assert ask.latest.usage.ticks is None
    first, second = xai.rest.bodies
    assert first["tools"] == [{"type": "function", "function": vars(weather)}]
    assert (first["max_completion_tokens"], first["reasoning_effort"]) == (9, "low")
    assert second["messages"][2]["content"] == ""
    assert second["messages"][3] == {"role": "tool", "tool_call_id": "a", "content": "rain"}


async def test_images_are_sent_and_other_files_are_named_as_unreadable(xai, ask):
    xai.will_say("A cat.")
    files = (Attachment("a.png", "image/png", "AAAA"), Attachment("b.pdf", "application/pdf", "BB"))
    await ask(Item("user", "Look", attachments=files))
    _, image, note = xai.rest.bodies[0]["messages"][1]["content"]
    assert image["image_url"] == {"url": "data:image/png;base64,AAAA"}
    assert "'b.pdf' is unreadable" in note["text"]


async def test_no_openai_variable_reaches_the_request(xai, ask, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "leak")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{xai.rest.url}/leak")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: leak\nauthorization: Bearer leak")
    xai.will_say("Hi.")
    await ask()
    assert "leak" not in str(xai.rest.headers)


async def test_failures_are_explained_not_retried_and_billed_only_once_begun(xai, ask):
    for parts, kind, advice, billed in [
        ([Fail(StatusCode.INVALID_ARGUMENT, "Incorrect API key")], ModelError, "API key", False),
        ([Fail(StatusCode.INVALID_ARGUMENT, "maximum prompt length")], ContextFull, "long", False),
        ([Fail(StatusCode.RESOURCE_EXHAUSTED, "No credits")], ModelError, "add credit", False),
        ([Fail(StatusCode.RESOURCE_EXHAUSTED)], ModelBusy, "rate limit", False),
        ([Fail(StatusCode.NOT_FOUND, "Model not found")], ModelError, "choose another", False),
        ([Fail(StatusCode.INTERNAL)], ModelBusy, "few minutes", False),
        ([Say("Half"), Fail(StatusCode.UNAVAILABLE)], ModelBusy, "few minutes", True),
        ([Say("Half")], ModelBusy, "broke off", True),
    ]:
        xai.requests.clear()
        xai.will(*parts, finish=None)
        with pytest.raises(kind, match=advice):
            await ask()
        assert (len(xai.requests), ask.latest.usage.started) == (1, billed)


@pytest.mark.parametrize("before", [[], [Say("Half")]])
async def test_cancelling_closes_the_connection(xai, ask, before):
    xai.will(*before, gate := Gate())
    task = asyncio.create_task(ask())
    await gate.reached()
    task.cancel()
    await gate.cancelled()
    await asyncio.wait([task])
    assert task.cancelled()


@pytest.mark.parametrize(
    "url", ["http://example.com/v1", "http://127.0.0.1@example.com", "example.com", "https://"]
)
def test_a_base_url_that_would_expose_the_key_is_refused(url):
    with pytest.raises(SetupError, match="XAI_BASE_URL"):
        Environment.of({"XAI_BASE_URL": url})
