"""Helpers for the tests of how Slack reaches the index."""

import asyncio
import time

from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.records import Query
from grokdesk.features.knowledge.slack.store import FeedStore


def days_ago(days):
    return f"{time.time() - days * 86_400:.6f}"


def calls(slack, method):
    return [call.arguments for call in slack.calls if call.method == method]


async def eventually(check):
    async with asyncio.timeout(10):
        while not await check():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


class Indexed:
    """What the running bot has indexed."""

    def __init__(self, office):
        self.office = office

    @property
    def db(self):
        return self.office.bot.services.db

    async def texts(self):
        sql = "select body from knowledge_entries where body <> ''"
        return set(await self.db.read(lambda: self.db.column(sql)))

    async def becomes(self, *texts):
        async def matches():
            return await self.texts() == set(texts)

        try:
            await eventually(matches)
        except TimeoutError:
            assert await self.texts() == set(texts)

    async def hits(self, words):
        return await Index(self.db).keyword_search(Query(words, limit=50))

    async def channels(self):
        return {each.name: each.is_private for each in await Index(self.db).channels()}

    async def switch_on(self, **settings):
        self.office.configure(knowledge={"slack": {"enabled": True, **settings}})
        await self.swept()

    async def swept(self):
        """Wait until the history of every channel has been read since the bot connected."""
        since = self.office.bot.services.status.connected_at

        async def is_swept():
            followed = [c for c in await FeedStore(self.db).channels() if c.state == "followed"]
            return followed and all(each.swept_at >= since for each in followed)

        await eventually(is_swept)
