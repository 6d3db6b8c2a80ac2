"""`grokdesk knowledge status` and `search`, which only read."""

import asyncio
import json
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from datetime import UTC, datetime
from difflib import get_close_matches

import click

from grokdesk.config.manifest import matches_channel
from grokdesk.errors import SetupError
from grokdesk.features.knowledge.cli.session import OFF, Session, open_session
from grokdesk.features.knowledge.documents.folder import (
    FOLDER,
    folder_problem,
    list_folder,
    suffix_of,
)
from grokdesk.features.knowledge.index.search import Searcher
from grokdesk.features.knowledge.links import link_to
from grokdesk.features.knowledge.records import Hit, Query
from grokdesk.features.knowledge.semantic.service import SemanticSearch
from grokdesk.features.knowledge.slack.store import FeedStore
from grokdesk.records import Channel
from grokdesk.text import counted

MAX_SKIPPED_KINDS = 10


async def status() -> None:
    async with open_session(if_missing="pretend") as session:
        settings = session.settings
        if not settings.is_on:
            session.say(OFF)
        channels = await session.index.channels()
        messages = counted(sum(channel.messages for channel in channels), "message")
        state = "" if settings.slack.enabled else " (off)"
        session.say(f"Slack{state}: {messages} in {counted(len(channels), 'channel')}")
        unfinished = await FeedStore(session.db).backfilling()
        for each in channels:
            remarks = {
                ", private": each.is_private,
                ", older ones still to read": each.id in unfinished,
                ", now excluded": settings.slack.excludes(Channel(each.id, each.name)),
            }
            remark = "".join(text for text, applies in remarks.items() if applies)
            session.say(f"  #{each.name or each.id}: {counted(each.messages, 'message')}{remark}")
        for name in settings.sources:
            await show_source(session, name)
        if settings.embedding_model:
            session.say(await SemanticSearch(session.db, session.manifest_file).status())


async def show_source(session: Session, name: str, remark: str = "") -> bool:
    """Print a source's size, and what it leaves out. False means that its folder cannot be read."""
    files = [each for each in await session.index.documents(name) if each.path != FOLDER]
    problems = [each for each in files if each.problem]
    session.say(f"{name}: {counted(len(files) - len(problems), 'document')}{remark}")
    folder = session.settings.sources[name].folder(session.manifest_file.path)
    if fault := folder_problem(folder):
        session.say(f"  The folder {fault}.")
    elif not files:
        session.say(f"  Nothing is indexed from {folder}. Is it synced, and its drive mounted?")
    for each in problems:
        session.say(f"  {name}/{each.path}: {each.problem}.")
    with suppress(OSError):  # which is the fault above
        for line in _skipped((await asyncio.to_thread(list_folder, folder)).skipped):
            session.say(f"  {line}")
    return not fault


def _skipped(paths: list[str]) -> Iterator[str]:
    """A line for each of the commonest kinds, since a git checkout may have thousands of files."""
    examples = {suffix_of(path): path for path in sorted(paths, reverse=True)}
    kinds = Counter(map(suffix_of, sorted(paths))).most_common()
    for suffix, count in kinds[:MAX_SKIPPED_KINDS]:
        more = f" and {count - 1:,} more" if count > 1 else ""
        kind = f"{suffix} files" if suffix else "files with no extension"
        yield f"Skipped {examples[suffix]}{more}: {kind} are not read."
    if rest := sum(count for _, count in kinds[MAX_SKIPPED_KINDS:]):
        yield f"Skipped {counted(rest, 'file')} of other kinds that are not read."


async def search(query: str, channel: str | None, limit: int, as_json: bool) -> None:
    async with open_session(if_missing="fail") as session, AsyncExitStack() as stack:
        settings, redact = session.settings, session.manifest_file.secrets.redact
        indexed = [Channel(each.id, each.name) for each in await session.index.channels()]
        allowed = [each for each in indexed if not settings.slack.excludes(each)]
        channels = allowed if channel is None else _named(channel, allowed)
        names = {each.id: each.name for each in channels}
        sources = [*settings.sources] if channel is None else []
        me = await FeedStore(session.db).identity()
        searcher = Searcher(session.db, session.manifest_file)
        if problem := await stack.enter_async_context(searcher.semantic.loaded()):
            session.say(problem, err=True)
        for text in _lines() if query == "-" else [query]:
            hits = await searcher.search(Query(text, [*names], sources, limit=limit))
            links = [redact(link_to(hit, settings, me.url if me else "")) for hit in hits]
            if as_json:
                found = [
                    {"id": hit.id, "text": redact(hit.text), "link": link}
                    for hit, link in zip(hits, links, strict=True)
                ]
                click.echo(json.dumps({"query": text, "hits": found}))
                continue
            if query == "-":
                session.say(f"== {text}")
            for number, (hit, link) in enumerate(zip(hits, links, strict=True), 1):
                body = textwrap.indent(f"{hit.text}\n{link}".strip(), "   ")
                session.say(f"{number}. {_heading(hit, names)}\n{body}\n")
            if not hits:
                session.say("Nothing found.")


def _lines() -> Iterator[str]:
    """Every line is a query, even an empty one, so that the answers line up with them."""
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            yield line.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            raise SetupError(f"Line {number} of standard input is not UTF-8.") from None


def _named(name: str, channels: list[Channel]) -> list[Channel]:
    # With the #, a name in capitals is not taken for an id.
    entries = (name, f"#{name.removeprefix('#')}")
    for entry in entries:
        if found := [each for each in channels if matches_channel(entry, each)]:
            return found
    near = get_close_matches(name.removeprefix("#"), [each.name for each in channels], n=1)
    hint = f"Did you mean #{near[0]}?" if near else "`grokdesk knowledge status` lists them."
    raise SetupError(f"The index has no channel {name}. {hint}")


def _heading(hit: Hit, channel_names: dict[str, str]) -> str:
    day = f"{datetime.fromtimestamp(hit.at, UTC):%Y-%m-%d}"
    if hit.channel:
        return f"{hit.author or 'Someone'} in #{channel_names[hit.channel] or hit.channel}, {day}"
    return f"{' > '.join(filter(None, [hit.title, hit.heading]))} ({hit.id}), {day}"
