"""Keeps a thread's data from those who may not have it, and marks the data that is internal."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from grokdesk.core.desk import Desk, scene_of
from grokdesk.core.policy import Converse, Recall, Scene, private_tools
from grokdesk.core.turn import CannotGoOn, Turn
from grokdesk.links import disarm, urls_in
from grokdesk.records import Channel, Item, Notice, Place, Prompt, Request, ServerTool, Usage
from grokdesk.store.fetches import Fetch
from grokdesk.store.transcript import Unsent, Withheld

# An inert address is shown as code, and comes back that way in a quote of the bot's own post.
_CODE_WITH_URL = re.compile(
    r"```.*?```|`(?=[^`\n]*?(?:://|mailto:))[^`\n]*+`|<code\b[^<>]*+>[^<]*+", re.S | re.I
)


async def sendable(
    desk: Desk, request: Request, channel: Channel, settings: str
) -> tuple[Scene, Unsent]:
    """What the next model request carries: the thread, less what its asker could not fetch."""
    unsent = await desk.store.transcript.unsent(request.place, settings)
    scene = scene_of(request, await desk.directory.person(request.user), channel, unsent.marks)
    if refusal := desk.decide(scene, Converse()).refusal:
        raise CannotGoOn(Notice(refusal), erase=True)
    if scene.private or private_tools(desk.manifest, scene):
        scene = await desk.with_audience(scene, fresh=scene.private)
    closed = (
        fetch.key
        for fetch in unsent.marks.fetches
        if not desk.decide(scene, Recall(fetch.source, fetch.audiences)).allowed
    )
    if withheld := Withheld(tuple(closed), internal=scene.private and scene.guests_present):
        unsent = await desk.store.transcript.unsent(request.place, settings, withheld)
    return scene, unsent


@asynccontextmanager
async def guarding(
    desk: Desk, turn: Turn, scene: Scene, prompt: Prompt, usage: Usage
) -> AsyncIterator[None]:
    """Goes around a model request: filters its links, and notes the tools that it drew on."""
    place, private = turn.request.place, private_tools(desk.manifest, scene)
    offered = _names(desk, scene, prompt.tools)
    if scene.private or not private.isdisjoint(offered.values()):
        turn.allow_only(await trusted_urls(desk, place))
    try:
        yield
    finally:
        turn.end_round()
        for name in _used(offered, usage):
            await desk.store.provenance.add_fetch(place, Fetch(name, name))
            if name in private:
                await desk.store.transcript.mark_private(place, name)


async def disarm_links(desk: Desk, place: Place, markdown: str) -> str:
    """The model's text as it may be shown, given what its thread holds."""
    if not (await desk.store.transcript.marks(place)).private:
        return markdown
    return await asyncio.to_thread(disarm, markdown, await trusted_urls(desk, place))


async def has_fetched_internal_data(desk: Desk, place: Place) -> bool:
    """Whether a thread has taken in internal data from outside its own channel."""
    if not (await desk.store.transcript.marks(place)).private:
        return False
    return any(
        (item.private and (item.role != "user" or item.copy_of))
        or {"collections_search", "mcp"}.intersection(item.tools_used)
        for item in await desk.store.transcript.items(place)
    )


async def trusted_urls(desk: Desk, place: Place) -> set[str]:
    return await asyncio.to_thread(_given_urls, await desk.store.transcript.items(place))


def _given_urls(items: Iterable[Item]) -> set[str]:
    """The URLs that came from a person, a result or a source, and so hide nothing of ours."""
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


def _names(desk: Desk, scene: Scene, tools: Iterable[ServerTool]) -> dict[str, str]:
    """The manifest's name for each of these tools, by the name that xAI reports it under."""
    here = desk.manifest.for_channel(scene.channel).tools
    offers = {name: here.offer(name) for name in here.rules()}
    named = {_reported(offer): name for name, offer in offers.items()}
    return {each: named.get(each, each) for each in map(_reported, tools)}


def _reported(tool: ServerTool) -> str:
    return f"mcp.{tool.options['server_label']}" if tool.name == "mcp" else tool.name


def _used(offered: dict[str, str], usage: Usage) -> set[str]:
    """The tools with data of the team's own that a request used."""
    used = set()
    for tool, call in usage.server_calls:
        if tool == "collections_search":
            used.add(tool)
        elif tool == "mcp":
            servers = {key: name for key, name in offered.items() if key.startswith("mcp.")}
            named = servers.get(f"mcp.{call.name.partition('.')[0]}")
            used.update([named] if named else servers.values())
    return used
