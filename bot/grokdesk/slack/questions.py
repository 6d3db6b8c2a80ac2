"""Questions that arrive without a message: from `/grok`, and from the message shortcut.

Each is posted on the asker's behalf, so that its answer has a thread.
"""

from contextlib import suppress
from dataclasses import replace

from grokdesk.agent.admission import Admission
from grokdesk.errors import ChatRefused
from grokdesk.records import Command, Notice, Question, Request, ThreadRef, TooBusy
from grokdesk.slack import blocks
from grokdesk.slack.api import ResponseLost
from grokdesk.slack.ask_modal import Shortcut
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.intake import question_key
from grokdesk.slack.markup import link, plain
from grokdesk.slack.origins import PRIVATE, is_dm
from grokdesk.slack.pacing import BUSY_NOTICE
from grokdesk.slack.poster import Slot
from grokdesk.slack.sharing import PrivateQuestions

BUSY = Notice("I am too busy to take that question. Please ask again in a few minutes.")
NO_DIRECT_MESSAGE = (
    "Slack does not let me send you a direct message ({}), so your question was not posted "
    "anywhere. If others may see it, mention me in a channel."
)


class Questions:
    def __init__(self, chat: SlackChat, admission: Admission) -> None:
        self._chat = chat
        self._admission = admission

    async def ask_privately(self, command: Command) -> None:
        """`/grok <question>`. Nobody sees it being typed, so it is answered by direct message."""
        chat = self._chat
        if await self._refuse_if_busy(command):
            return
        asker = await chat.directory.person(command.user)
        words = await chat.reader.wording(asker).plain(command.text)
        try:
            dm = ThreadRef(await chat.directory.dm(command.user))
            asked_in = "" if dm == command.place else command.place.channel
            question = Question(
                command.key, command.user, dm, origin=PRIVATE, text=command.text, asked_in=asked_in
            )
            thread = await self.post_and_ask(question, "You asked:", words)
        except ChatRefused as refusal:
            await chat.whisper(command, Notice(NO_DIRECT_MESSAGE.format(refusal.reason)))
            return
        if asked_in:
            where = link(chat.link(thread), "our direct messages")
            text = f"I am answering in {where}. Nobody here sees your question."
            await chat.whisper_content(command, blocks.Content(text, blocks.sections(text)))

    async def ask_about_message(self, request: Shortcut) -> None:
        """Ask in the message's thread or, if the bot cannot post there, by direct message."""
        chat, is_erased = self._chat, not request.text
        if is_erased or await self._refuse_if_busy(request):
            return None
        if (await chat.directory.channel(request.place.channel, fresh=True)).has_bot:
            is_root = request.ts == request.place.thread
            url = chat.me.link(request.place, request.ts)
            subject = "About the first message in this thread." if is_root else f"About <{url}>"
            with suppress(ChatRefused):
                return await self._ask_in(request.place, subject, request)
        lines = [f"About this message from <@{request.author}>:"]
        lines += [f"&gt; {line}" for line in request.quote.splitlines()]
        if request.has_files:
            lines.append("[Its files cannot be read from here.]")
        dm = ThreadRef(await chat.directory.dm(request.user))
        return await self._ask_in(dm, "\n".join(lines), request)

    async def say_busy(self, request: TooBusy) -> None:
        """Say that a question was not taken. It is ephemeral, to leave the quota for answers."""
        if not await self._admission.is_to_be_answered(request):
            return
        await self._chat.api.pacer.wait(BUSY_NOTICE)
        with suppress(ResponseLost):  # it cannot be looked up, and must not be sent twice
            await self._chat.api.send(
                "chat.postEphemeral",
                channel=request.place.channel,
                thread_ts=_visible_place(request).thread or None,
                user=request.user,
                **blocks.notice(BUSY).arguments(),
            )

    async def _refuse_if_busy(self, request: Request) -> bool:
        if await self._admission.has_room_for(request):
            return False
        if not request.reply_url:  # which needs no quota
            await self._chat.api.pacer.wait(BUSY_NOTICE)
        await self._chat.whisper(replace(request, place=_visible_place(request)), BUSY)
        return True

    async def _ask_in(self, place: ThreadRef, subject: str, request: Shortcut) -> None:
        message = link(self._chat.me.link(request.place, request.ts), "this message")
        heading = f"<@{request.user}> asked about {message}:"
        question = Question(request.key, request.user, place, text=f"{request.text}\n{subject}")
        if place != request.place:  # the message is quoted, and its internal-data mark must follow
            question = replace(question, unfurled=(f"{request.place.channel}:{request.ts}",))
        await self.post_and_ask(question, heading, plain(request.text, {}))

    async def post_and_ask(self, question: Question, heading: str, words: str) -> ThreadRef:
        """Post `words` under a heading, submit the question as that post, and return its thread."""
        shown = [*blocks.sections(heading), *blocks.literal(words, "quote")]
        content, place = blocks.Content(words, blocks.messages(shown)[0]), question.place
        ts = await self._chat.poster.post(Slot(question.key, place), content)
        turn, thread = question_key(place.channel, ts), ThreadRef(place.channel, place.thread or ts)
        question = replace(question, key=turn, turn=turn, place=thread, ts=ts)
        if question.asked_in and not is_dm(question.asked_in):  # the bot can post in no other DM
            await PrivateQuestions(self._admission.db).add(question, question.asked_in)
        await self._admission.admit(question)
        return thread


def _visible_place(request: Request) -> ThreadRef:
    """Slack shows an ephemeral message in a thread only if it has replies, which a root may not."""
    ts = request.ts if isinstance(request, TooBusy | Shortcut) else ""
    return ThreadRef(request.place.channel) if ts in ("", request.place.thread) else request.place
