"""Replies with no mention. A channel's name takes a look-up, so it is checked after the ack."""

from grokdesk.records import Request
from grokdesk.runtime.queue import Handler
from grokdesk.services import Services


async def follow_up(services: Services, answer: Handler, request: Request) -> None:
    channel = await services.directory.channel(request.place.channel)
    if services.manifest.for_channel(channel).follow_ups:
        await answer(request)
    else:
        await services.store.seen.not_a_question(request)
