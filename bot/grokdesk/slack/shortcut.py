"""A question from the message shortcut. It leaves no message, so one is posted for it."""

from contextlib import suppress
from dataclasses import replace

from grokdesk.errors import ChatRefused
from grokdesk.records import Question, ThreadRef
from grokdesk.services import Services
from grokdesk.slack.ask_modal import Shortcut
from grokdesk.slack.busy import turned_away
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.markup import link, plain
from grokdesk.slack.restating import restate


async def ask_about(services: Services, chat: SlackChat, request: Shortcut) -> None:
    if not request.text:  # forgotten while it waited
        return None
    if await turned_away(services, chat, request):
        return None
    if (await services.directory.channel(request.place.channel, fresh=True)).has_bot:
        is_root = request.ts == request.place.thread
        url = chat.me.link(request.place, request.ts)
        subject = "About the first message in this thread." if is_root else f"About <{url}>"
        with suppress(ChatRefused):
            return await _ask_in(request.place, subject, services, chat, request)
    lines = [f"About this message from <@{request.author}>:"]
    lines += [f"&gt; {line}" for line in request.quote.splitlines()]
    if request.has_files:
        lines.append("[Its files cannot be read from here.]")
    dm = ThreadRef(await chat.directory.dm(request.user))
    return await _ask_in(dm, "\n".join(lines), services, chat, request)


async def _ask_in(
    place: ThreadRef, subject: str, services: Services, chat: SlackChat, request: Shortcut
) -> None:
    message = link(chat.me.link(request.place, request.ts), "this message")
    heading = f"<@{request.user}> asked about {message}:"
    question = Question("", request.user, place, text=f"{request.text}\n{subject}")
    if place != request.place:  # the message is quoted, and its internal-data mark must follow
        question = replace(question, unfurled=(f"{request.place.channel}:{request.ts}",))
    await restate(
        services, chat, request.key, question, heading=heading, words=plain(request.text, {})
    )
