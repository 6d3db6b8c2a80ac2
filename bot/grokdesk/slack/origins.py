"""The turns that a person starts in Slack. A feature's own `Origin` can subclass these."""

import re
from collections.abc import Callable
from functools import partial

from grokdesk.ports import Reply
from grokdesk.records import (
    Call,
    Figure,
    Item,
    Mandate,
    Person,
    Question,
    Request,
    ThreadRef,
    TurnRequest,
)
from grokdesk.slack.canvases import share_canvas
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.markup import safe_name
from grokdesk.slack.reader import describe_channel
from grokdesk.slack.relayed import read_relayed
from grokdesk.slack.reply import begin_reply
from grokdesk.slack.sharing import Sharing
from grokdesk.text import truncate

# The values of TurnRequest.origin.
MENTION = ""
PRIVATE = "private"

TITLE_CHARACTERS = 80
_IDS = re.compile(r" \(<[@#]\w+>\)|<[@#]\w+>")


def is_dm(channel: str) -> bool:
    return channel.startswith("D")


class MentionOrigin:
    """A mention or a direct message. The turn reads its thread, and all it sends goes there."""

    is_unattended = False
    extra_actions: frozenset[str] = frozenset()
    max_delay_seconds = 0.0

    def __init__(self, chat: SlackChat) -> None:
        self.chat = chat

    @property
    def is_by_person(self) -> bool:
        return not self.is_unattended

    async def mandate(self, request: Request) -> Mandate | None:
        return None

    async def where(self, request: Question) -> str:
        """Where the question was asked, in words for the model."""
        return f"in {describe_channel(await self.chat.reader.channel_of(request))}"

    async def read(self, request: Question, asker: Person) -> list[Item]:
        chat, channel = self.chat, request.place.channel
        items = await chat.reader.read(request, asker, await self.where(request))
        if request.is_dm and request.opens_thread:
            return [*await read_relayed(chat.poster.posts.db, chat, channel, asker), *items]
        return items

    async def reply(self, request: TurnRequest, asker: Person, gone: Callable[[], None]) -> Reply:
        title = await self.title(request, asker)
        return await begin_reply(self.chat.poster, request, asker, gone, title)

    async def title(self, request: TurnRequest, asker: Person) -> str:
        """The question's first words, if it opens a thread in direct messages."""
        is_direct = is_dm(request.place.channel)
        if not (is_direct and isinstance(request, Question) and request.opens_thread):
            return ""
        words = _IDS.sub("", await self.chat.reader.wording(asker).plain(request.text))
        names = ", ".join(file.get("name", "") for file in request.files)
        return truncate(safe_name(words) or safe_name(names), TITLE_CHARACTERS)

    async def place_for_files(self, place: ThreadRef) -> ThreadRef:
        """Where a turn's files and charts go."""
        return place

    async def upload(
        self, key: str, place: ThreadRef, filename: str, content: bytes, alt_text: str = ""
    ) -> None:
        await self.chat.upload(key, await self.place_for_files(place), filename, content, alt_text)

    async def post_chart(self, key: str, place: ThreadRef, figure: Figure) -> bool:
        return await self.chat.post_chart(key, await self.place_for_files(place), figure)

    async def share_canvas(self, key: str, place: ThreadRef, title: str, markdown: str) -> None:
        place = await self.place_for_files(place)
        await share_canvas(self.chat.poster, self.chat.directory, key, place, title, markdown)

    async def post_card(self, call: Call) -> None:
        await self.chat.post_card(call, call.place)

    async def card_expired(self, call_id: str) -> None:
        """Nothing more is needed: the card itself says that it has expired."""


class PrivateOrigin(MentionOrigin):
    """`/grok <question>`: typed in any channel, and answered in the asker's direct messages."""

    def __init__(self, chat: SlackChat, sharing: Sharing) -> None:
        super().__init__(chat)
        self._sharing = sharing

    async def reply(self, request: TurnRequest, asker: Person, gone: Callable[[], None]) -> Reply:
        title, button = await self.title(request, asker), partial(self._sharing.button, request)
        return await begin_reply(self.chat.poster, request, asker, gone, title, button)

    async def where(self, request: Question) -> str:
        where = await super().where(request)
        if not request.asked_in:
            return where
        typed_in = await self.chat.directory.channel(request.asked_in)
        return f"{where}, having typed it in {describe_channel(typed_in)}"
