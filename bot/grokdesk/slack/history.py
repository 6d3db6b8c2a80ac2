"""Reads what an action asks for: part of a channel's history, or a file shared in a thread."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from grokdesk.errors import ChatRefused, ChatUnavailable, FileUnreadable
from grokdesk.records import Channel, Excerpt, Json, Person, ThreadRef
from grokdesk.slack.api import SlackApi
from grokdesk.slack.download import with_details
from grokdesk.slack.files import name_of
from grokdesk.slack.identity import Identity
from grokdesk.slack.markup import links_in
from grokdesk.slack.reader import Message, Reader, fetch_thread, fetch_top_level, newest

LOOK_BACK_DAYS = 30
MAX_ROOTS = 5000
MAX_THREADS = 30  # Slack answers 50 such calls a minute
THREADS_AT_ONCE = 6
CHARACTERS = 70_000
HEADING_WITH_LINK = 200
OLD_ROOT_CHARACTERS = 300


@dataclass
class _Found:
    messages: dict[str, Message] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)


class History:
    def __init__(self, api: SlackApi, me: Identity, reader: Reader) -> None:
        self._api = api
        self._me = me
        self._reader = reader

    async def read(
        self, channel: Channel, reference: str, asker: Person, since: datetime, until: datetime
    ) -> Excerpt:
        start, end = Decimal(f"{since.timestamp():.6f}"), Decimal(f"{until.timestamp():.6f}")
        if links := [link for link in links_in(reference) if link.thread.channel == channel.id]:
            thread = await fetch_thread(self._api, links[0].thread)
            found, start = _Found({message.ts: message for message in thread}), Decimal(0)
            scope = "one whole thread"
        else:
            found = await self._search(channel.id, start, end)
            scope = (
                f"{since:%-d %B %Y, %H:%M} to {until:%-d %B %Y, %H:%M %Z}, with replies in "
                f"threads begun up to {LOOK_BACK_DAYS} days earlier"
            )
        said = [m for m in found.messages.values() if m.markup or m.files]
        allowed = sorted(await self._reader.unforgotten(said), key=lambda message: message.at)
        within = [message for message in allowed if start <= message.at < end]
        kept = newest(within, CHARACTERS, HEADING_WITH_LINK)
        if left_out := len(within) - len(kept):
            found.gaps.append(f"the oldest {left_out:,} of {len(within):,} messages, for size")
        if forgotten := len(said) - len(allowed):
            found.gaps.append(f"{forgotten:,} that I was asked to forget")
        gaps = "; ".join(found.gaps) or "nothing"
        summary = f"Messages read in {channel}: {len(kept):,} ({scope}). Left out: {gaps}."
        threads = {message.place.thread for message in kept}
        copied = [*kept, *(message for message in allowed if message.ts in threads)]
        sources = frozenset(
            source for message in copied for source in (message.id, *message.scopes)
        )
        return Excerpt(summary, await self._as_text(kept, allowed, asker), sources)

    async def _search(self, channel: str, start: Decimal, end: Decimal) -> _Found:
        found, oldest = _Found(), max(start - LOOK_BACK_DAYS * 86_400, Decimal(0))
        scanned = 0
        async for root in fetch_top_level(self._api, channel, oldest=str(oldest), latest=str(end)):
            if (scanned := scanned + 1) > MAX_ROOTS:
                found.gaps.append(f"all that began before the newest {MAX_ROOTS:,} messages")
                break
            if max(root.at, root.latest_reply) >= start:
                found.messages[root.ts] = root
        active = [root for root in found.messages.values() if root.latest_reply >= start]
        active.sort(key=lambda root: root.latest_reply, reverse=True)
        window = {"oldest": str(max(start, Decimal(0))), "latest": str(end), "inclusive": True}
        waiting, unread = iter(active[:MAX_THREADS]), {root.ts for root in active}

        async def fetch_replies() -> None:
            with suppress(ChatUnavailable):
                for root in waiting:
                    replies = await fetch_thread(self._api, root.place, **window)
                    found.messages |= {reply.ts: reply for reply in replies}
                    unread.remove(root.ts)

        await asyncio.gather(*(fetch_replies() for _ in range(THREADS_AT_ONCE)))
        if unread:
            found.gaps.append(f"the replies in {len(unread):,} of the threads")
        return found

    async def _as_text(self, kept: list[Message], everything: list[Message], asker: Person) -> str:
        """Group messages by thread. Replies get the start of their root, even if it is too old."""
        wording, entries = self._reader.wording(asker), []
        shown, threads = {message.ts for message in kept}, {m.place.thread for m in kept}
        chosen = [m for m in everything if m.ts in shown or m.ts in threads]
        for message in sorted(chosen, key=lambda m: (Decimal(m.place.thread), m.at)):
            kind = "" if message.is_root else ", a reply"
            url = self._me.link(message.place, message.ts)
            entry = await wording.wrote(message, f"{kind}, at {url}")
            if message.files:
                entry += f"\n[Files attached, not read: {len(message.files)}]"
            if message.ts not in shown:
                start = entry[: HEADING_WITH_LINK + OLD_ROOT_CHARACTERS]
                entry = f"{start}\n[That is the start of an earlier message, for its replies.]"
            entries.append(entry)
        return "\n\n".join(entries)


async def shared_file(api: SlackApi, reader: Reader, place: ThreadRef, name: str) -> Json:
    """The newest file that the model knows by this name."""
    if file := await newest_file(api, reader, place, lambda file: name_of(file) == name):
        return file
    raise FileUnreadable("no file of that name was shared in this thread")


async def newest_file(
    api: SlackApi, reader: Reader, place: ThreadRef, is_wanted: Callable[[Json], bool]
) -> Json | None:
    """The newest of a thread's files that is wanted, leaving out those that were forgotten."""
    try:
        messages = await reader.unforgotten(await fetch_thread(api, place))
    except ChatRefused as refusal:
        raise FileUnreadable(f"Slack does not let me read this thread: {refusal.reason}") from None
    for file in (file for message in reversed(messages) for file in message.files):
        with suppress(FileUnreadable):
            if is_wanted(known := await with_details(api, file)):
                return known
    return None
