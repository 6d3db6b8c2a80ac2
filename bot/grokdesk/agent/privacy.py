"""Keeps a thread's internal data from leaving in a link or a file."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from grokdesk.agent.store.transcript import Transcript
from grokdesk.db.database import Database
from grokdesk.links import disable_links, urls_in
from grokdesk.records import Item, ThreadRef

# A disarmed URL is shown as code, and comes back that way in a quote of the bot's own post.
_CODE_WITH_URL = re.compile(
    r"```.*?```|`(?=[^`\n]*?(?:://|mailto:))[^`\n]*+`|<code\b[^<>]*+>[^<]*+", re.S | re.I
)


async def disarm_links(db: Database, place: ThreadRef, markdown: str) -> str:
    """In a thread with internal data, make the links that the model made up unclickable."""
    if not (await Transcript(db).flags(place)).private:
        return markdown
    return await asyncio.to_thread(disable_links, markdown, await TrustedUrls().read(db, place))


async def has_fetched_internal_data(db: Database, place: ThreadRef) -> bool:
    """Whether a thread has taken in internal data from outside its own channel."""
    if not (await Transcript(db).flags(place)).private:
        return False
    items, _ = await Transcript(db).items(place)
    return any(
        (item.private and (item.role != "user" or item.copy_of))
        or {"collections_search", "mcp"}.intersection(item.tools_used)
        for item in items
    )


@dataclass
class TrustedUrls:
    """The URLs that came from a person, a result or a source, and so cannot leak our data."""

    _trusted: set[str] = field(default_factory=set)
    # Hosts that the model put in calls, whose results may echo them.
    _invented: set[str] = field(default_factory=set)
    _last_item: int = 0

    async def read(self, db: Database, place: ThreadRef) -> set[str]:
        """Take in what is new in the thread, and return all the URLs so far."""
        items, self._last_item = await Transcript(db).items(place, self._last_item)
        await asyncio.to_thread(self._take_in, items)
        return self._trusted

    def _take_in(self, items: Iterable[Item]) -> None:
        trusted, invented = self._trusted, self._invented
        for item in items:
            if item.role == "assistant":
                trusted.update(item.sources)
                written = {url for call in item.calls for url in urls_in(call.arguments)}
                invented.update(map(_host, written - trusted))
            elif item.role == "user":
                trusted |= _urls_outside_code(item.text)
            else:
                found = _urls_outside_code(item.text).union(item.sources)
                trusted.update(url for url in found if _host(url) not in invented)
                trusted.update(item.cited)


def _urls_outside_code(text: str) -> set[str]:
    return urls_in(_CODE_WITH_URL.sub(" ", text))


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or url
    except ValueError:
        return url
