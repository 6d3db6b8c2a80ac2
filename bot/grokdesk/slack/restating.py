"""A question that leaves no message, as from a command, is posted so that it has a thread."""

from grokdesk.agent.admission import admit
from grokdesk.records import Json, Request, ThreadRef
from grokdesk.services import Services
from grokdesk.slack import blocks
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.intake import question_key
from grokdesk.slack.poster import Slot


async def restate(
    services: Services,
    chat: SlackChat,
    request: Request,
    place: ThreadRef,
    *,
    heading: str,
    words: str,
    details: Json,
) -> ThreadRef:
    """Show the person's `words` under a heading, ask the request's text there, give the thread."""
    shown = [*blocks.sections(heading), *blocks.literal(words, "quote")]
    content = blocks.Content(words, blocks.messages(shown)[0])
    ts = await chat.poster.post(Slot(request.key, place), content)
    key, thread = question_key(place.channel, ts), ThreadRef(place.channel, place.thread or ts)
    question = Request(
        key, "answer", request.user, thread, request.text, turn=key, details=details | {"ts": ts}
    )
    await admit(services, question)
    return thread
