"""Gives the demo's workspace an invented past and handbook, for the bot to index."""

import asyncio
import time
from collections.abc import Iterable
from pathlib import Path

from grokdesk.demo.story import Story
from grokdesk.features.knowledge.index.store import Index
from grokdesk.records import Json
from grokdesk.testing import Office
from grokdesk.testing.slack import SlackStandIn, User

HANDBOOK = Path(__file__).with_name("handbook")
SOURCE = "demo-handbook"
KNOWLEDGE: Json = {
    "slack": {"enabled": True},
    "sources": {SOURCE: {"path": str(HANDBOOK), "base_url": "https://example.com/handbook/"}},
}
SECONDS_BETWEEN_LINES = 420
INDEXING_SECONDS = 60


def add_history(
    slack: SlackStandIn, stories: Iterable[Story], readers: Iterable[User] = ()
) -> None:
    """Add the stories' old threads, with their channels and authors. No event is sent."""
    threads = [thread for story in stories for thread in story.history]
    names = sorted({name for thread in threads for name, _ in thread.lines})
    authors = {name: slack.add_user(name) for name in names}
    members = [*authors.values(), *readers]
    channels = {
        name: slack.add_channel(name, members=members)
        for name in sorted({thread.channel for thread in threads})
    }
    for thread in threads:
        began, root = int(time.time()) - thread.days_ago * 86_400, None
        for number, (name, text) in enumerate(thread.lines):
            ts = f"{began + number * SECONDS_BETWEEN_LINES}.000100"
            slack.add_message(authors[name], channels[thread.channel], text, ts=ts, thread=root)
            root = root or ts


async def wait_until_indexed(office: Office, story: Story) -> None:
    """Wait for the bot's background tasks to read a story's history, and the handbook."""
    index = Index(office.bot.services.db, office.bot.services.manifest_file)
    messages = sum(len(thread.lines) for thread in story.history)
    documents = len(await asyncio.to_thread(lambda: list(HANDBOOK.glob("*.md"))))
    async with asyncio.timeout(INDEXING_SECONDS):
        while True:
            counts = await index.counts()
            if counts.messages >= messages and counts.documents >= documents:
                return
            await asyncio.sleep(0.05)
