"""Replies with no mention. A channel's name takes a look-up, so it is checked after the ack."""

from grokdesk.core.desk import Desk
from grokdesk.core.queue import Handler
from grokdesk.records import Request


async def follow_up(desk: Desk, answer: Handler, request: Request) -> None:
    channel = await desk.directory.channel(request.place.channel)
    if desk.manifest.for_channel(channel).follow_ups:
        await answer(request)
    else:
        await desk.store.heard.not_a_question(request)
