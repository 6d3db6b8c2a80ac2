"""Real traffic from xAI, replayed through the stand-in and the SDK."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from google.protobuf.json_format import ParseDict
from xai_sdk.chat import Response
from xai_sdk.proto import chat_pb2

from grokdesk.config.manifest import kind_of
from grokdesk.records import Item, Prompt
from grokdesk.testing.xai import Replay, as_chunks

RECORDINGS = os.environ.get("GROKDESK_RECORDINGS", "")
FOLDER = Path(RECORDINGS, "xai")
pytestmark = pytest.mark.skipif(not RECORDINGS, reason="GROKDESK_RECORDINGS is not set")


class Expected(NamedTuple):
    ticks: int
    server_calls: tuple[str, ...] = ()
    sources: int = 0
    calls: tuple[str, ...] = ()


WEB = "web_search"
EXPECTED = {
    "stream-attachment-search-grok-4.6": [Expected(119540000, ("attachment_search",))],
    "stream-code-execution": [Expected(52035500, ("code_execution",))],
    "stream-mcp": [Expected(4301500, ("mcp",))],
    "stream-plain-reasoning": [Expected(908500)],
    "stream-web-search": [Expected(108917000, (WEB, WEB), sources=10)],
    "stream-x-search": [Expected(60924500, ("x_search",), sources=13)],
    "unary-collections-search": [Expected(46116500, ("collections_search",), sources=1)],
    "unary-function-grok-4.3": [Expected(4468500, calls=("get_weather",)), Expected(3884000)],
    "unary-function-then-web-search": [
        Expected(3721000, calls=("guess_city",)),
        Expected(55277000, (WEB,), sources=5),
    ],
    "unary-parallel-functions": [Expected(1860000, calls=("get_location",) * 2), Expected(1168500)],
    "unary-web-search-2026-07": [Expected(77397500, (WEB,), sources=5)],
    "unary-web-search-then-code": [Expected(113099500, (WEB, "code_execution"), sources=10)],
}


def load(interaction):
    """The recorded chunks, and the response that the SDK itself makes of them."""
    if "response" in interaction:
        recorded = ParseDict(interaction["response"], chat_pb2.GetChatCompletionResponse())
        return as_chunks(recorded), Response(recorded, None)
    chunks = [ParseDict(c, chat_pb2.GetChatCompletionChunk()) for c in interaction["chunks"]]
    response = Response(chat_pb2.GetChatCompletionResponse(), None)
    for chunk in chunks:
        response.process_chunk(chunk)
    return chunks, response


def test_no_recording_is_left_out():
    assert {path.stem for path in FOLDER.glob("*.json")} == set(EXPECTED)


@pytest.mark.parametrize("name", EXPECTED)
async def test_a_recording_is_read_correctly(xai, ask, name):
    interactions = json.loads((FOLDER / f"{name}.json").read_bytes())["interactions"]
    for interaction, expected in zip(interactions, EXPECTED[name], strict=True):
        chunks, recorded = load(interaction)
        xai.will(Replay(chunks))
        completion = await ask()
        item, usage = completion.item, ask.usage

        assert item.text == "".join(ask.written) == recorded.content
        assert bool(item.text) != bool(expected.calls)
        assert not completion.cut_short
        assert list(item.sources) == list(recorded.citations)
        assert len(item.sources) == expected.sources
        assert tuple(call.name for call in item.calls) == expected.calls
        if expected.calls:
            written = [(call.id, call.function.arguments) for call in recorded.tool_calls]
            assert [(call.id, call.arguments) for call in item.calls] == written
        assert tuple(tool for tool, _ in usage.server_calls) == expected.server_calls
        assert sorted(item.tools_used) == sorted(set(expected.server_calls))
        assert [(kind_of(step.name), step.state) for step in ask.steps] == [
            (tool, state) for tool in expected.server_calls for state in ("running", "done")
        ]
        assert usage.ticks == expected.ticks
        assert usage.input_tokens + usage.output_tokens == recorded.usage.total_tokens


@pytest.mark.parametrize("name", ["stream-web-search", "stream-x-search", "stream-plain-reasoning"])
async def test_a_recorded_response_that_is_not_stored_goes_back_unedited(xai, ask, name):
    (interaction,) = json.loads((FOLDER / f"{name}.json").read_bytes())["interactions"]
    chunks, recorded = load(interaction)
    xai.will(Replay(chunks))
    xai.will_say("Yes.")
    item = (await ask(store=False)).item
    await ask(Item("user", "Hello"), item, Item("user", "Sure?"), store=False)

    sent_back = xai.requests[1].proto.messages[2:-1]
    for sent, output in zip(sent_back, recorded.proto.outputs, strict=True):
        assert sent.encrypted_content.startswith(output.message.encrypted_content)
        assert sent.reasoning_content == output.message.reasoning_content


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("unary")])
async def test_a_recorded_response_reads_the_same_as_a_batch_result(xai, ask, name):
    recorded = json.loads((FOLDER / f"{name}.json").read_text())["interactions"]
    batches = ask.grok.batches
    for interaction, expected in zip(recorded, EXPECTED[name], strict=True):
        chunks, response = load(interaction)
        xai.will(Replay(chunks))
        batch = await batches.create(name)
        await batches.add(batch, [("r", Prompt("grok-4.3", "", (Item("user", "Hi"),)))])
        (result,) = (await batches.results(batch)).results
        assert result.item.text.endswith(response.content)
        assert tuple(call.name for call in result.item.calls) == expected.calls
        assert (result.usage.ticks, len(result.item.sources)) == (expected.ticks, expected.sources)
