"""Keeps questions and transcripts in step with messages that are edited."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from grokdesk.core.access import refusal_to_read
from grokdesk.core.desk import Desk
from grokdesk.core.policy import Scene
from grokdesk.core.queue import Handler
from grokdesk.errors import ChatRefused
from grokdesk.records import Item, Person, Place, Request
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.files import Files
from grokdesk.slack.intake import question_key
from grokdesk.slack.reading.messages import Message, fetch_thread
from grokdesk.slack.reading.wording import without_headings

EDITED = "[Edited since. Answers given before the edit went by its earlier words. It now reads:]"
NOT_REREAD = "[Edited since. Its earlier words no longer hold, and the new ones could not be read.]"


class Edits:
    def __init__(self, desk: Desk, chat: SlackChat) -> None:
        self._desk = desk
        self._chat = chat

    async def before_turn(self, handlers: Mapping[str, Handler], request: Request) -> None:
        """Handle a request as it now stands, after the edits that came while it waited."""
        if not request.is_untouched:
            request, corrections = await self._desk.store.backlog.latest(request)
            for correction in corrections:
                await self.correct(correction)
            if replaced := request.details.get("replaces"):
                with suppress(ChatRefused):
                    await self._chat.poster.retract(f"reply:{replaced}")
        await handlers[request.kind](request)

    async def correct(self, request: Request) -> None:
        """Put a message's present words in place of those that one transcript holds."""
        if not request.details:  # the thread was forgotten meanwhile
            return
        heard = self._desk.store.heard
        thread, ts = Place.parse(request.details["thread"]), request.details["edited"]
        question = question_key(thread.channel, ts)
        if not (copies := await heard.copies(request.place, f"{thread.channel}:{ts}", question)):
            return
        # Fetched, since the events of two edits can come in either order.
        message = await self._fetch(thread, ts)
        for copy in copies:
            asker = await self._desk.directory.person(copy.asker)
            heading = copy.item.text.partition("\n")[0]
            if message and await self._may_read(asker, request.place, thread):
                item = await self._reread(copy.item, heading, message, asker)
            else:
                item = replace(copy.item, text=f"{heading}\n{NOT_REREAD}", attachments=())
            # A turn that ran beside the edit may have read the new words already.
            if item != copy.item and item.text.replace(f"{EDITED}\n", "", 1) != copy.item.text:
                await heard.rewrite(copy.key, item)

    async def _fetch(self, thread: Place, ts: str) -> Message | None:
        with suppress(ChatRefused):
            found = await fetch_thread(self._chat.api, thread, oldest=ts, latest=ts, inclusive=True)
            return next((message for message in found if message.ts == ts), None)
        return None

    async def _may_read(self, asker: Person, here: Place, there: Place) -> bool:
        if here.channel == there.channel:
            return True
        directory = self._desk.directory
        scene = Scene(asker, await directory.channel(here.channel))
        source = await directory.channel(there.channel, fresh=True)
        return not await refusal_to_read(self._desk.manifest, directory, scene, source)

    async def _reread(self, item: Item, heading: str, message: Message, asker: Person) -> Item:
        reader = self._chat.reader
        files = Files(self._chat.api, reader.outlines)
        fetched = await files.fetch(list(message.files), self._desk.redact)
        words = without_headings(await reader.plain(message.markup, asker) + fetched.text)
        return replace(item, text=f"{heading}\n{EDITED}\n{words}", attachments=fetched.attachments)
