"""Telling someone that their question was not taken."""

from contextlib import suppress

from grokdesk.records import Notice, Request
from grokdesk.slack import blocks
from grokdesk.slack.api import SlackApi, Uncertain
from grokdesk.slack.pacing_quotas import BUSY_NOTICE

BUSY = Notice("I am too busy to take that question. Please ask again in a few minutes.")


async def say_busy(api: SlackApi, request: Request) -> None:
    """Whisper, since answers need the quota for posts."""
    await api.pacer.wait(BUSY_NOTICE)
    with suppress(Uncertain):  # a whisper cannot be looked for, and must not come twice
        await api.send(
            "chat.postEphemeral",
            channel=request.place.channel,
            # In a thread that has no replies, nobody would see it.
            thread_ts=None if request.details.get("is_root") else request.place.thread,
            user=request.user,
            **blocks.notice(BUSY).arguments(),
        )
