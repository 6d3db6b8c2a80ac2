"""A question that leaves no message, as from a command, is posted so that it has a thread."""

from dataclasses import replace

from grokdesk.records import Question, ThreadRef
from grokdesk.services import Services
from grokdesk.slack import blocks
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.intake import question_key
from grokdesk.slack.poster import Slot


async def restate(
    services: Services, chat: SlackChat, key: str, question: Question, *, heading: str, words: str
) -> ThreadRef:
    """Post the person's `words` under a heading, ask the question there, and return its thread."""
    shown = [*blocks.sections(heading), *blocks.literal(words, "quote")]
    content, place = blocks.Content(words, blocks.messages(shown)[0]), question.place
    ts = await chat.poster.post(Slot(key, place), content)
    turn, thread = question_key(place.channel, ts), ThreadRef(place.channel, place.thread or ts)
    await services.admission.admit(replace(question, key=turn, turn=turn, place=thread, ts=ts))
    return thread
