import asyncio

import pytest

from grokdesk.grok.client import Grok
from grokdesk.records import Item, Prompt, Usage
from grokdesk.testing.xai import XaiStandIn


class Asker:
    """Asks Grok, and keeps the progress and usage of the latest request."""

    def __init__(self, grok):
        self.grok = grok
        self.wrote = asyncio.Event()
        self.is_over_limit = lambda: False

    async def __call__(self, *items, instructions="Be brief.", **settings):
        self.written, self.steps, self.usage = [], [], Usage(is_over_limit=self.is_over_limit)
        prompt = Prompt("grok-4.3", instructions, items or (Item("user", "Hello"),), **settings)
        return await self.grok.ask(prompt, self, self.usage)

    def write(self, text):
        self.written.append(text)
        self.wrote.set()

    def show(self, step):
        self.steps.append(step)


@pytest.fixture
async def xai():
    async with XaiStandIn() as stand_in:
        yield stand_in
    assert stand_in.problems == []


@pytest.fixture
async def ask(xai):
    async with Grok(xai.api_key, xai.host, insecure=True) as grok:
        yield Asker(grok)
