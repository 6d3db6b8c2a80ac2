"""A question from the message shortcut. It leaves no message, so one is posted for it."""

from contextlib import suppress

from grokdesk.core.admission import admit
from grokdesk.core.desk import Desk
from grokdesk.errors import ChatRefused
from grokdesk.records import Place, Request
from grokdesk.slack import blocks
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.intake import question_key
from grokdesk.slack.markup import link, plain
from grokdesk.slack.poster import Slot


async def ask_about(desk: Desk, chat: SlackChat, request: Request) -> None:
    if not (about := request.details):  # forgotten while it waited
        return None
    if (await desk.directory.channel(request.place.channel, fresh=True)).has_bot:
        is_root = about["ts"] == request.place.thread
        url = chat.me.link(request.place, about["ts"])
        subject = "About the first message in this thread." if is_root else f"About <{url}>"
        with suppress(ChatRefused):
            return await _ask_in(request.place, subject, desk, chat, request)
    lines = [f"About this message from <@{about['author']}>:"]
    lines += [f"&gt; {line}" for line in about["quote"].splitlines()]
    if about["has_files"]:
        lines.append("[Its files cannot be read from here.]")
    dm = Place(await chat.directory.dm(request.user))
    return await _ask_in(dm, "\n".join(lines), desk, chat, request)


async def _ask_in(
    place: Place, subject: str, desk: Desk, chat: SlackChat, request: Request
) -> None:
    message = link(chat.me.link(request.place, request.details["ts"]), "this message")
    words = plain(request.text, {})
    shown = [
        *blocks.sections(f"<@{request.user}> asked about {message}:"),
        *blocks.literal(words, "quote"),
    ]
    content = blocks.Content(words, blocks.messages(shown)[0])
    ts = await chat.poster.post(Slot(request.key, place), content)
    key, thread = question_key(place.channel, ts), Place(place.channel, place.thread or ts)
    text = f"{request.text}\n{subject}"
    question = Request(key, "answer", request.user, thread, text, turn=key, details={"ts": ts})
    await admit(desk, question)
