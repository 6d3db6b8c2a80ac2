"""`/grok <question>`. A command leaves no message, so one is posted to be the thread's root."""

from contextlib import suppress

from grokdesk.core.desk import Desk
from grokdesk.errors import ChatRefused
from grokdesk.records import Notice, Place, Request
from grokdesk.slack.busy import turned_away
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.restating import restate


async def open_thread(desk: Desk, chat: SlackChat, command: Request) -> None:
    if await turned_away(desk, chat, command):
        return None
    if (await desk.directory.channel(command.place.channel, fresh=True)).has_bot:
        with suppress(ChatRefused):
            return await _ask_in(command.place.channel, desk, chat, command)
    await _ask_in(await chat.directory.dm(command.user), desk, chat, command)
    notice = Notice("I can't post here, so I am answering in our direct messages.")
    return await chat.whisper(command, notice)


async def _ask_in(channel: str, desk: Desk, chat: SlackChat, command: Request) -> None:
    words = await chat.reader.plain(command.text, await desk.directory.person(command.user))
    heading = f"<@{command.user}> asked:"
    await restate(desk, chat, command, Place(channel), heading=heading, words=words)
