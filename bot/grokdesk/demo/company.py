"""Gives the demo's workspace an invented past and handbook, for the bot to index."""

import asyncio
import time
from collections.abc import Iterable
from pathlib import Path

from grokdesk.demo.stories import STORIES
from grokdesk.features.knowledge.index.store import Index
from grokdesk.records import Json
from grokdesk.testing import Office, Thread
from grokdesk.testing.slack import SlackStandIn, User

HANDBOOK = Path(__file__).with_name("handbook")
SOURCE = "demo-handbook"
KNOWLEDGE: Json = {
    "slack": {"enabled": True},
    "sources": {SOURCE: {"path": str(HANDBOOK), "base_url": "https://example.com/handbook/"}},
}
HISTORY = [thread for story in STORIES for thread in story.history]
ALERTS = "CALERTS"
SECONDS_BETWEEN_LINES = 420
INDEXING_SECONDS = 60


async def fire_alert(slack: SlackStandIn, text: str) -> Thread:
    """Post in #alerts as a monitoring app."""
    channel = slack.conversations[ALERTS]
    return Thread(channel, (await slack.app_says("Monitor", channel, text)).ts)


def add_history(slack: SlackStandIn, readers: Iterable[User] = ()) -> None:
    """Add the stories' old threads, with their channels and authors. No event is sent."""
    names = sorted({name for thread in HISTORY for name, _ in thread.lines})
    authors = {name: slack.add_user(name, display_name=name.title()) for name in names}
    members = [*authors.values(), *readers]
    channels = {
        name: slack.add_channel(name, members=members)
        for name in sorted({thread.channel for thread in HISTORY})
    }
    for thread in HISTORY:
        began, root = int(time.time()) - thread.days_ago * 86_400, None
        for number, (name, text) in enumerate(thread.lines):
            ts = f"{began + number * SECONDS_BETWEEN_LINES}.000100"
            slack.add_message(authors[name], channels[thread.channel], text, ts=ts, thread=root)
            root = root or ts


async def wait_until_indexed(office: Office) -> None:
    """Wait for the bot's background tasks to read the old threads, and the handbook."""
    index = Index(office.bot.services.db, office.bot.services.manifest_file)
    messages = sum(len(thread.lines) for thread in HISTORY)
    documents = len(await asyncio.to_thread(lambda: list(HANDBOOK.glob("*.md"))))
    async with asyncio.timeout(INDEXING_SECONDS):
        while True:
            counts = await index.counts()
            if counts.messages >= messages and counts.documents >= documents:
                return
            await asyncio.sleep(0.05)
