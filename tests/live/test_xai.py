"""Against real xAI. These requests are billed to XAI_API_KEY."""

import json
from dataclasses import dataclass, field

import pytest

from grokdesk.config import shipped_manifest
from grokdesk.errors import ChainLost
from grokdesk.grok import Grok
from grokdesk.records import Function, Item, Prompt, ServerTool, Usage

pytestmark = [pytest.mark.live, pytest.mark.timeout(300)]

MODEL = json.loads(shipped_manifest())["model"]["name"]
LOCKER = Function(
    "locker_code",
    "Get the code of a person's locker.",
    {"type": "object", "properties": {"person": {"type": "string"}}, "required": ["person"]},
)


@dataclass
class Session:
    grok: Grok
    written: list = field(default_factory=list)
    steps: list = field(default_factory=list)
    stored: list = field(default_factory=list)

    async def ask(self, item, **settings):
        prompt = Prompt(MODEL, "Be brief.", (item,), **settings)
        answer = (await self.grok.ask(prompt, self, Usage())).item
        self.stored.append(answer.response_id)
        return answer

    def write(self, text):
        self.written.append(text)

    def show(self, step):
        self.steps.append(step)


@pytest.fixture
async def session(needed, environment):
    key = needed("XAI_API_KEY")
    async with Grok(key, environment.xai_api_host, environment.xai_api_insecure) as grok:
        session = Session(grok)
        yield session
        for response_id in session.stored:
            await grok.forget(response_id)


async def test_a_search_streams_and_has_sources(session):
    question = Item("user", "Search the web: what is the newest Python release?")
    answer = await session.ask(question, tools=(ServerTool("web_search"),))
    assert len(session.written) > 1
    assert "web_search" in [step.name for step in session.steps]
    assert answer.sources


async def test_a_client_call_takes_its_result(session):
    asked = await session.ask(Item("user", "Get Dana's locker code."), functions=(LOCKER,))
    (call,) = asked.calls
    assert (call.name, json.loads(call.arguments)["person"].lower()) == ("locker_code", "dana")
    result = Item("tool", "731", answers=call.id)
    answer = await session.ask(result, functions=(LOCKER,), previous_response_id=asked.response_id)
    assert "731" in answer.text


async def test_a_follow_up_continues_the_chain(session):
    first = await session.ask(Item("user", "Our project is called Marmot. Say OK."))
    follow_up = Item("user", "What is our project called?")
    assert "Marmot" in (await session.ask(follow_up, previous_response_id=first.response_id)).text


async def test_a_deleted_response_cannot_be_continued(session):
    first = await session.ask(Item("user", "Say OK."))
    await session.grok.forget(first.response_id)
    with pytest.raises(ChainLost):
        await session.ask(Item("user", "Again."), previous_response_id=first.response_id)
