"""Replies with no mention. A channel's name takes a look-up, so it is checked after the ack."""

from grokdesk.records import Question, TooBusy
from grokdesk.services import Services


async def is_to_be_answered(services: Services, request: Question | TooBusy) -> bool:
    if request.is_addressed:
        return True
    channel = await services.directory.channel(request.place.channel)
    if not (follows_up := services.manifest.for_channel(channel).follow_ups):
        await services.store.seen.not_a_question(request)
    return follows_up
