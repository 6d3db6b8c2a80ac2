"""Keeps a thread's data from those who may not have it, and marks the data that is internal."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from grokdesk.agent.store.threads import Fetch
from grokdesk.agent.store.transcript import PendingInput, Withheld
from grokdesk.agent.turn import EndTurn, Turn
from grokdesk.links import disable_links, urls_in
from grokdesk.policy import Converse, PolicyContext, Recall, private_tools
from grokdesk.records import Channel, Item, Notice, Prompt, Request, ServerTool, ThreadRef, Usage
from grokdesk.services import Services

# An inert address is shown as code, and comes back that way in a quote of the bot's own post.
_CODE_WITH_URL = re.compile(
    r"```.*?```|`(?=[^`\n]*?(?:://|mailto:))[^`\n]*+`|<code\b[^<>]*+>[^<]*+", re.S | re.I
)


async def sendable(
    services: Services, request: Request, channel: Channel, settings: str
) -> tuple[PolicyContext, PendingInput]:
    """What the next model request carries: the thread, less what its asker could not fetch."""
    unsent = await services.store.transcript.unsent(request.place, settings)
    context = services.policy_context(
        request, await services.directory.person(request.user), channel, unsent.marks
    )
    if refusal := services.decide(context, Converse()).refusal:
        raise EndTurn(Notice(refusal), erase=True)
    if context.private or private_tools(services.manifest, context):
        context = await services.with_audience(context, fresh=context.private)
    closed = (
        fetch.key
        for fetch in unsent.marks.fetches
        if not services.decide(context, Recall(fetch.source, fetch.audiences)).allowed
    )
    if withheld := Withheld(tuple(closed), internal=context.private and context.guests_present):
        unsent = await services.store.transcript.unsent(request.place, settings, withheld)
    return context, unsent


@asynccontextmanager
async def guarding(
    services: Services, turn: Turn, context: PolicyContext, prompt: Prompt, usage: Usage
) -> AsyncIterator[None]:
    """Goes around a model request: filters its links, and notes the tools that it drew on."""
    place, private = turn.request.place, private_tools(services.manifest, context)
    offered = _names(services, context, prompt.tools)
    if context.private or not private.isdisjoint(offered.values()):
        turn.allow_only(await trusted_urls(services, place))
    try:
        yield
    finally:
        turn.end_round()
        for name in _used(offered, usage):
            await services.store.provenance.add_fetch(place, Fetch(name, name))
            if name in private:
                await services.store.transcript.mark_private(place, name)


async def disarm_links(services: Services, place: ThreadRef, markdown: str) -> str:
    """The model's text as it may be shown, given what its thread holds."""
    if not (await services.store.transcript.marks(place)).private:
        return markdown
    return await asyncio.to_thread(disable_links, markdown, await trusted_urls(services, place))


async def has_fetched_internal_data(services: Services, place: ThreadRef) -> bool:
    """Whether a thread has taken in internal data from outside its own channel."""
    if not (await services.store.transcript.marks(place)).private:
        return False
    return any(
        (item.private and (item.role != "user" or item.copy_of))
        or {"collections_search", "mcp"}.intersection(item.tools_used)
        for item in await services.store.transcript.items(place)
    )


async def trusted_urls(services: Services, place: ThreadRef) -> set[str]:
    return await asyncio.to_thread(_given_urls, await services.store.transcript.items(place))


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


def _names(
    services: Services, context: PolicyContext, tools: Iterable[ServerTool]
) -> dict[str, str]:
    """The manifest's name for each of these tools, by the name that xAI reports it under."""
    here = services.manifest.for_channel(context.channel).tools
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
