"""Keeps a thread's internal data from leaving in a link or a file."""

import asyncio
import re
from collections.abc import Iterable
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
    return await asyncio.to_thread(disable_links, markdown, await trusted_urls(db, place))


async def has_fetched_internal_data(db: Database, place: ThreadRef) -> bool:
    """Whether a thread has taken in internal data from outside its own channel."""
    if not (await Transcript(db).flags(place)).private:
        return False
    return any(
        (item.private and (item.role != "user" or item.copy_of))
        or {"collections_search", "mcp"}.intersection(item.tools_used)
        for item in await Transcript(db).items(place)
    )


async def trusted_urls(db: Database, place: ThreadRef) -> set[str]:
    return await asyncio.to_thread(_given_urls, await Transcript(db).items(place))


def _given_urls(items: Iterable[Item]) -> set[str]:
    """The URLs that came from a person, a result or a source, and so cannot leak our data."""
    trusted: set[str] = set()
    invented: set[str] = set()  # hosts that the model put in calls, whose results may echo them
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
    return trusted


def _urls_outside_code(text: str) -> set[str]:
    return urls_in(_CODE_WITH_URL.sub(" ", text))


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or url
    except ValueError:
        return url
