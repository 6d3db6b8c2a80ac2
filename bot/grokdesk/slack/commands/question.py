"""`/grok <question>`. A command leaves no message, so one is posted to be the thread's root."""

from contextlib import suppress

from grokdesk.core.admission import admit
from grokdesk.core.desk import Desk
from grokdesk.errors import ChatRefused
from grokdesk.records import Notice, Place, Request
from grokdesk.slack import blocks
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.intake import question_key
from grokdesk.slack.poster import Slot


async def open_thread(desk: Desk, chat: SlackChat, command: Request) -> None:
    if (await desk.directory.channel(command.place.channel, fresh=True)).has_bot:
        with suppress(ChatRefused):
            return await _ask_in(command.place.channel, desk, chat, command)
    await _ask_in(await chat.directory.dm(command.user), desk, chat, command)
    notice = Notice("I can't post here, so I am answering in our direct messages.")
    return await chat.whisper(command, notice)


async def _ask_in(channel: str, desk: Desk, chat: SlackChat, command: Request) -> None:
    text = await chat.reader.plain(command.text, await desk.directory.person(command.user))
    root = [*blocks.sections(f"<@{command.user}> asked:"), *blocks.literal(text, "quote")]
    content = blocks.Content(text, blocks.messages(root)[0])
    ts = await chat.poster.post(Slot(command.key, Place(channel)), content)
    key = question_key(channel, ts)
    question = Request(key, "answer", command.user, Place(channel, ts), command.text, turn=key)
    await admit(desk, question)
