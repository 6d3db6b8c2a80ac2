"""Checks hits against Slack, so that what was deleted or edited during a gap is never quoted."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.features.knowledge.records import Hit, Message
from grokdesk.features.knowledge.slack.gaps import Gaps, is_before
from grokdesk.features.knowledge.slack.writer import Writer
from grokdesk.slack.api import SlackApi

MAX_CALLS = 8
MAX_SECONDS = 3.0
PAGE_SIZE = 200

InContext = tuple[Hit, list[Hit]]


class Confirmer:
    def __init__(self, api: SlackApi, writer: Writer, gaps: Gaps) -> None:
        self._api = api
        self._writer = writer
        self._gaps = gaps

    async def confirm(self, found: Sequence[InContext]) -> list[InContext]:
        """Return the hits and messages as they are now, less those that are gone or unchecked.

        The best hits are checked first, each with its context in one call. Documents pass.
        """
        if not any(hit.channel for hit, _ in found):
            return list(found)
        gap = await self._gaps.trusted_since()
        doubted: set[str] = set()
        groups: list[list[Hit]] = []
        for hit, context in found:
            shown = {each.id: each for each in (*context, hit)}
            stale = {id for id, m in shown.items() if m.channel and is_before(m.confirmed_at, gap)}
            if new := stale - doubted:
                groups.append([shown[id] for id in new])
                doubted |= new
        fresh = await self._check_all(groups[:MAX_CALLS])
        lost = doubted - fresh.keys()
        return [
            (_updated(hit, fresh), [_updated(m, fresh) for m in context if m.id not in lost])
            for hit, context in found
            if hit.id not in lost
        ]

    async def _check_all(self, groups: list[list[Hit]]) -> dict[str, Message]:
        fresh: dict[str, Message] = {}

        async def check(group: list[Hit]) -> None:
            with suppress(ChatRefused, ChatUnavailable, TimeoutError):
                async with asyncio.timeout(MAX_SECONDS):
                    fresh.update({each.id: each for each in await self._check(group) if each.text})

        await asyncio.gather(*map(check, groups))
        return fresh

    async def _check(self, group: list[Hit]) -> list[Message]:
        """Fetch a thread's messages, or some neighbours at the top level, and correct the index."""
        channel, wanted = group[0].channel, {each.ts for each in group}
        replies = [each for each in group if each.thread]
        # A thread's root comes with any window of its replies.
        spanned = [each.ts for each in replies] or wanted
        oldest, latest, asked_at = min(spanned), max(spanned), time.time()
        try:
            page = await self._api.once(
                "conversations.replies" if replies else "conversations.history",
                optional=True,
                channel=channel,
                oldest=oldest,
                latest=latest,
                inclusive=True,
                limit=PAGE_SIZE,
                **({"ts": replies[0].thread} if replies else {}),
            )
        except ChatRefused as refusal:
            if refusal.code == "thread_not_found":
                await self._writer.remove(channel, [replies[0].thread, *spanned])
            raise
        raws = {raw["ts"]: raw for raw in page["messages"] if raw["ts"] in wanted}
        messages = await self._writer.put(channel, list(raws.values()), asked_at)
        is_whole = not (page.get("has_more") or page.get("is_limited"))
        settled = {*raws, *(spanned if is_whole else ())}
        await self._writer.remove(channel, settled - {each.ts for each in messages})
        return messages


def _updated(hit: Hit, fresh: dict[str, Message]) -> Hit:
    message = fresh.get(hit.id)
    return replace(hit, text=message.text, author=message.author) if message else hit
