"""What the code assumes of xAI, and its documents do not promise. These requests are billed."""

import asyncio

import pytest

from grokdesk.declare import load_actions
from grokdesk.errors import ChainLost, FileUnreadable, ModelError
from grokdesk.grok.client import Grok, list_models
from grokdesk.records import Item, ServerTool
from grokdesk.setup.live.model import FOLLOW_UP, QUESTION, SEARCH, TextCollector


@pytest.fixture(autouse=True)
def host(environment, file, needed):
    needed("XAI_API_KEY")
    if not environment.key_is_xais or file.current.model.api != "responses":
        pytest.skip("these are about xAI's gRPC API")
    return environment.xai_api_host, environment.xai_api_insecure


async def test_the_host_answers_and_lists_the_manifests_models(needed, host, file):
    models = await list_models(needed("XAI_API_KEY"), *host)
    assert {file.current.model.name, file.current.batch.model} <= set(models)


async def test_the_listed_prices_are_in_the_unit_that_requests_are_billed_in(
    grok, needed, host, file, stand_ins
):
    listed = (await list_models(needed("XAI_API_KEY"), *host))[file.current.model.name]
    if stand_ins:  # it charges what it is told to, whatever the tokens
        stand_ins[1].will_say("Good luck, Marmot.", usd=0.00003)
    await grok.ask(QUESTION)
    (usage,) = grok.usages
    counted = (usage.input_tokens - usage.cached_tokens) * listed.input
    counted += usage.cached_tokens * listed.cached + usage.output_tokens * listed.output
    assert listed.context_tokens
    assert 0.5 < counted / usage.ticks < 2


async def test_a_wrong_key_is_told_from_other_refusals(host):
    with pytest.raises(ModelError, match="does not accept it"):
        await list_models("xai-not-a-key", *host)


async def test_a_search_reports_its_cost(grok):
    await grok.ask(SEARCH, tools=(ServerTool("web_search"),), max_turns=1)
    (usage,) = grok.usages
    assert usage.server_calls
    assert usage.ticks
    assert usage.input_tokens


async def test_an_unstored_answer_can_be_continued_as_zero_data_retention_needs(grok):
    first = await grok.ask(QUESTION, store=False)
    assert first.blob
    assert "Marmot" in (await grok.ask(QUESTION, first, FOLLOW_UP, store=False)).text


async def test_a_deleted_response_is_told_from_other_refusals(grok):
    first = await grok.ask(QUESTION, store=True)
    await grok.clean_up()
    with pytest.raises(ChainLost):
        await grok.ask(FOLLOW_UP, previous_response_id=first.response_id, store=True)


async def test_no_shipped_action_has_a_reserved_name_or_a_refused_schema(grok, tmp_path):
    actions = load_actions(tmp_path).actions.values()
    functions = tuple(action.function for action in actions)
    tools = tuple(map(ServerTool, ("web_search", "x_search", "code_execution")))
    answer = await grok.ask(Item("user", "Say OK, with no tool."), functions=functions, tools=tools)
    assert functions
    assert answer.text


async def test_a_cache_key_and_an_askers_hash_are_accepted(grok):
    assert (await grok.ask(QUESTION, conversation="live-test", safety_identifier="0" * 32)).text


async def test_a_cancelled_request_leaves_nothing_stored(grok, needed, host):
    class Impatient(TextCollector):
        def write(self, text):
            asking.cancel()

    asking = asyncio.create_task(grok.ask(QUESTION, collector=Impatient(), store=True))
    with pytest.raises(asyncio.CancelledError):
        await asking
    (usage,) = grok.usages
    assert usage.started  # so it is booked at its estimate: no API says what it was billed
    async with Grok(needed("XAI_API_KEY"), *host) as client:
        await client.forget(usage.response_id)
    with pytest.raises(ChainLost):
        await grok.ask(FOLLOW_UP, previous_response_id=usage.response_id, store=True)


async def test_a_file_that_code_makes_can_be_downloaded_and_deleted(grok, needed, host):
    task = Item("user", "Run code that saves the word Marmot in word.txt, and give me the file.")
    answer = await grok.ask(task, tools=(ServerTool("code_execution"),), keeps_files=True)
    (made,) = answer.files
    async with Grok(needed("XAI_API_KEY"), *host) as client:
        assert b"Marmot" in await client.files.download(made.id, 1000)
        await client.files.delete(made.id)
        with pytest.raises(FileUnreadable):
            await client.files.download(made.id, 1000)
