"""The turns that a person starts in Slack. A feature's own `Origin` can subclass these."""

from collections.abc import Callable

from grokdesk.ports import Reply
from grokdesk.records import Call, Item, Person, Question, ThreadRef, TurnRequest
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.reader import describe_channel
from grokdesk.slack.reply import begin_reply

# The values of TurnRequest.origin.
MENTION = ""
PRIVATE = "private"


class MentionOrigin:
    """A mention or a direct message. The turn reads its thread, and all it sends goes there."""

    is_unattended = False
    extra_actions: frozenset[str] = frozenset()
    max_delay_seconds = 0.0

    def __init__(self, chat: SlackChat) -> None:
        self.chat = chat

    async def where(self, request: Question) -> str:
        """Where the question was asked, in words for the model."""
        return f"in {describe_channel(await self.chat.reader.channel_of(request))}"

    async def read(self, request: Question, asker: Person) -> list[Item]:
        return await self.chat.reader.read(request, asker, await self.where(request))

    async def reply(self, request: TurnRequest, asker: Person, gone: Callable[[], None]) -> Reply:
        return await begin_reply(self.chat.poster, request, asker, gone)

    async def upload(self, key: str, place: ThreadRef, filename: str, content: bytes) -> None:
        await self.chat.upload(key, place, filename, content)

    async def post_card(self, call: Call) -> None:
        await self.chat.post_card(call, call.place)

    async def card_expired(self, call_id: str) -> None:
        """Nothing more is needed: the card itself says that it has expired."""


class PrivateOrigin(MentionOrigin):
    """`/grok <question>`: typed in any channel, and answered in the asker's direct messages."""

    async def where(self, request: Question) -> str:
        where = await super().where(request)
        if not request.asked_in:
            return where
        typed_in = await self.chat.directory.channel(request.asked_in)
        return f"{where}, having typed it in {describe_channel(typed_in)}"
