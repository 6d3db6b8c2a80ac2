"""Telling someone that their question was not taken."""

from contextlib import suppress
from dataclasses import replace

from grokdesk.records import Notice, Request, ThreadRef, TooBusy
from grokdesk.services import Services
from grokdesk.slack import blocks
from grokdesk.slack.api import ResponseLost, SlackApi
from grokdesk.slack.ask_modal import Shortcut
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.pacing import BUSY_NOTICE

BUSY = Notice("I am too busy to take that question. Please ask again in a few minutes.")


async def turned_away(services: Services, chat: SlackChat, request: Request) -> bool:
    """For a command or a shortcut, before a thread is opened for its question."""
    if await services.admission.has_room_for(request):
        return False
    if not request.reply_url:  # which needs no quota
        await chat.api.pacer.wait(BUSY_NOTICE)
    await chat.whisper(replace(request, place=_visible_place(request)), BUSY)
    return True


async def say_busy(api: SlackApi, request: TooBusy) -> None:
    """Whisper, since answers need the quota for posts."""
    await api.pacer.wait(BUSY_NOTICE)
    with suppress(ResponseLost):  # a whisper cannot be looked for, and must not come twice
        await api.send(
            "chat.postEphemeral",
            channel=request.place.channel,
            thread_ts=_visible_place(request).thread or None,
            user=request.user,
            **blocks.notice(BUSY).arguments(),
        )


def _visible_place(request: Request) -> ThreadRef:
    """Slack shows a whisper in a thread only if that has replies, which a root may lack."""
    is_root = not isinstance(request, TooBusy | Shortcut) or request.ts in (
        "",
        request.place.thread,
    )
    return ThreadRef(request.place.channel) if is_root else request.place
