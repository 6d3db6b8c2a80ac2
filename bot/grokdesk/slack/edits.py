"""Keeps questions and transcripts in step with messages that are edited."""

from contextlib import suppress
from dataclasses import replace

from grokdesk.agent.admission import Backlog
from grokdesk.agent.store.threads import SeenMessages
from grokdesk.db.database import Database
from grokdesk.errors import ChatRefused
from grokdesk.records import MessageEdited, Question, ThreadRef
from grokdesk.runtime.queue import R
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.intake import question_key
from grokdesk.slack.reader import Message, fetch_thread

EDITED = "[Edited since. Answers given before the edit went by its earlier words. It now reads:]"
NOT_REREAD = "[Edited since. Its earlier words no longer hold, and the new ones could not be read.]"


class Edits:
    def __init__(self, db: Database, chat: SlackChat) -> None:
        self._backlog = Backlog(db)
        self._seen = SeenMessages(db)
        self._chat = chat

    async def latest(self, request: R) -> R:
        """Apply the edits that came while a request waited, and return the updated request."""
        if not request.is_first_attempt:
            request, corrections = await self._backlog.latest(request)
            for correction in corrections:
                await self.correct(correction)
            if isinstance(request, Question) and request.replaces:
                with suppress(ChatRefused):
                    await self._chat.poster.retract(f"reply:{request.replaces}")
        return request

    async def correct(self, request: MessageEdited) -> None:
        """Replace one transcript's copies of a message with its current text."""
        seen, reader = self._seen, self._chat.reader
        thread, ts = request.source, request.ts
        question = question_key(thread.channel, ts)
        if not (copies := await seen.copies(request.place, f"{thread.channel}:{ts}", question)):
            return
        # Fetched, since the events of two edits can come in either order.
        message = await self._fetch(thread, ts)
        for copy in copies:
            asker = await self._chat.directory.person(copy.asker)
            heading = copy.item.text.partition("\n")[0]
            item = replace(copy.item, text=f"{heading}\n{NOT_REREAD}", attachments=())
            heading += f"\n{EDITED}"
            if message and (new := await reader.reread(message, heading, request.place, asker)):
                item = replace(item, text=new.text, attachments=new.attachments)
            # A turn that ran beside the edit may have read the new words already.
            if item != copy.item and item.text.replace(f"{EDITED}\n", "", 1) != copy.item.text:
                await seen.rewrite(request.place, copy.key, item)

    async def _fetch(self, thread: ThreadRef, ts: str) -> Message | None:
        with suppress(ChatRefused):
            found = await fetch_thread(self._chat.api, thread, oldest=ts, latest=ts, inclusive=True)
            return next((message for message in found if message.ts == ts), None)
        return None
