import json

import pytest

from grokdesk.testing.xai import Call, Say


class Analyst:
    """Has the model send queries, all in one response, and reads what came back."""

    def __init__(self, office, person):
        self.office, self.person = office, person

    def configure(self, **options):
        self.office.configure(actions={"query_internal_db": {"enabled": True, "options": options}})

    async def run(self, *queries, wait=True, **arguments):
        calls = [Call("query_internal_db", {"query": query, **arguments}) for query in queries]
        self.office.model.responder = lambda seen: [Say("Done.")] if seen.results else calls
        self.thread = await self.person.says("@Grok look it up", wait=wait)
        return [json.loads(text) for text in self.office.model.requests[-1].results] if wait else []

    @property
    def description(self):
        functions = (tool.function for tool in self.office.model.requests[-1].proto.tools)
        return next((f.description for f in functions if f.name == "query_internal_db"), None)


@pytest.fixture
def analyst(office, dana):
    return Analyst(office, dana)
