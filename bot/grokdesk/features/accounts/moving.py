"""Copies a question from a channel to direct messages, and erases the copy with the question."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from grokdesk.agent.canceller import TurnCanceller
from grokdesk.agent.store.calls import Calls
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import ChatRefused
from grokdesk.ports import Queue
from grokdesk.records import Question, Request, ThreadRef, TurnRequest
from grokdesk.runtime.queue import is_forgotten
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.intake import kept_file, question_key
from grokdesk.slack.markup import link
from grokdesk.slack.origins import PRIVATE
from grokdesk.slack.questions import Questions
from grokdesk.slack.reader import Message, fetch_thread


@dataclass(frozen=True, kw_only=True)
class RemoveQuote(Request, kind="remove_moved_question"):
    """Delete the direct message that quotes a deleted question."""

    of: str  # that question's turn


def _owner(turn: str) -> str:
    return f"moved:{turn}"


@dataclass
class QuestionMover:
    db: Database
    questions: Questions
    chat: SlackChat
    queue: Queue
    manifest_file: ManifestFile
    canceller: TurnCanceller

    async def move(self, request: TurnRequest) -> bool:
        """Ask the question again in direct messages, as it now reads in Slack. False if not."""
        chat, redact = self.chat, self.manifest_file.secrets.redact
        with suppress(ChatRefused):
            if (message := await self._question(request)) is None:
                return False
            url, text = chat.me.link(request.place, message.ts), redact(message.markup)
            asker = await chat.directory.person(request.user)
            words = await chat.reader.wording(asker).plain(text.replace(f"<@{chat.me.user}>", ""))
            if not message.is_root:
                text += f"\nAsked in the thread <{chat.me.link(request.place)}>"
            calls = await Calls(self.db).of_turn(request.turn)
            if done := [call.name for call in calls if call.had_effect]:
                text += f"\n[Already run for this, so not to be repeated: {', '.join(done)}]"
            question = Question(
                _owner(request.turn),
                request.user,
                ThreadRef(await chat.directory.dm(request.user)),
                origin=PRIVATE,
                text=text,
                files=tuple(kept_file(file, redact) for file in message.files),
                unfurled=(message.id, *message.unfurled),  # so that its marks follow it
                asked_in=request.place.channel,
            )
            heading = f"You asked {link(url, 'in a channel')}:"
            await self.questions.post_and_ask(question, heading, words.strip() or "(no words)")
            if await self.db.read(partial(is_forgotten, self.db, request.turn)):  # meanwhile
                await self.withdraw(request.turn)
            return True
        return False

    async def withdraw(self, turn: str) -> None:
        """Erase the copy of a deleted question, and have the post that quotes it removed."""
        for post in await self.chat.poster.posts.of(_owner(turn)):
            if post.ts:
                copy = question_key(post.place.channel, post.ts)
                await self.canceller.withdraw(Request(f"deleted:{copy}", "", post.place), copy)
                await self.queue.submit(RemoveQuote(f"unquote:{turn}", "", post.place, of=turn))

    async def remove_quote(self, request: RemoveQuote) -> None:
        with suppress(ChatRefused):
            await self.chat.poster.retract(_owner(request.of))

    async def _question(self, request: TurnRequest) -> Message | None:
        kind, _, rest = request.turn.partition(f":{request.place.channel}:")
        if kind != "message":
            return None
        ts = rest.partition(":")[0]
        found = await fetch_thread(
            self.chat.api, request.place, oldest=ts, latest=ts, inclusive=True
        )
        return next((message for message in found if message.ts == ts), None)
