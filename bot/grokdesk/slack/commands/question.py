"""`/grok <question>`. Nobody sees a command being typed, so it is answered in direct messages."""

from grokdesk.errors import ChatRefused
from grokdesk.records import Command, Notice, Question, ThreadRef
from grokdesk.services import Services
from grokdesk.slack import blocks
from grokdesk.slack.busy import turned_away
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.markup import link
from grokdesk.slack.restating import restate

NO_DIRECT_MESSAGE = (
    "Slack does not let me send you a direct message ({}), so your question was not posted "
    "anywhere. If others may see it, mention me in a channel."
)


async def ask_privately(services: Services, chat: SlackChat, command: Command) -> None:
    if await turned_away(services, chat, command):
        return
    words = await chat.reader.plain(command.text, await services.directory.person(command.user))
    try:
        dm = ThreadRef(await chat.directory.dm(command.user))
        asked_in = "" if dm == command.place else command.place.channel
        question = Question("", command.user, dm, text=command.text, asked_in=asked_in)
        thread = await restate(
            services, chat, command.key, question, heading="You asked:", words=words
        )
    except ChatRefused as refusal:
        await chat.whisper(command, Notice(NO_DIRECT_MESSAGE.format(refusal.code)))
        return
    if dm != command.place:
        where = link(chat.link(thread), "our direct messages")
        text = f"I am answering in {where}. Nobody here sees your question."
        await chat.whisper_content(command, blocks.Content(text, blocks.sections(text)))
