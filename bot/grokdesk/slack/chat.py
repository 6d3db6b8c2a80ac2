"""Slack as core's chat surface."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from grokdesk.config import ManifestFile
from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.ports import Reply
from grokdesk.records import (
    Call,
    Channel,
    Click,
    Excerpt,
    Item,
    Notice,
    Person,
    Question,
    Request,
    ThreadRef,
)
from grokdesk.slack import blocks
from grokdesk.slack.api import SlackApi
from grokdesk.slack.blocks import Content
from grokdesk.slack.cards import card
from grokdesk.slack.directory import SlackDirectory
from grokdesk.slack.download import download
from grokdesk.slack.history import History, shared_file
from grokdesk.slack.identity import Identity
from grokdesk.slack.markdown import escape_pings, split
from grokdesk.slack.markup import linked_thread
from grokdesk.slack.poster import Poster, Slot
from grokdesk.slack.reader import SENT_FOR, Message, Reader
from grokdesk.slack.reply import DeliveredReply, MessageSequence, SlackReply, Status, Stream
from grokdesk.store import Store


class SlackChat:
    is_unattended = False
    extra_actions: frozenset[str] = frozenset()
    max_delay_seconds = 0.0

    def __init__(
        self,
        api: SlackApi,
        me: Identity,
        directory: SlackDirectory,
        store: Store,
        manifest_file: ManifestFile,
    ) -> None:
        self.api = api
        self.me = me
        self.directory = directory
        self.poster = Poster(api, me, store.posts)
        self.reader = Reader(api, me, directory, store, manifest_file)
        self._history = History(api, me, self.reader)
        self._posts = store.posts

    def link(self, place: ThreadRef) -> str:
        return self.me.link(place)

    async def read(self, request: Question, asker: Person) -> list[Item]:
        return await self.reader.read(request, asker)

    async def history(
        self, channel: Channel, reference: str, asker: Person, since: datetime, until: datetime
    ) -> Excerpt:
        return await self._history.read(channel, reference, asker, since, until)

    async def find_thread(self, reference: str) -> ThreadRef | None:
        if (linked := linked_thread(reference.strip())) is None:
            return None
        if not (await self.directory.channel(linked.channel)).has_bot:
            return linked  # Slack lets the bot post there, but not look
        # The link may be to a reply, and Slack posts at the top level if a thread is gone.
        page = await self.api.call(
            "conversations.replies", channel=linked.channel, ts=linked.thread, limit=1
        )
        return Message.parse(linked.channel, page["messages"][0]).place

    async def reply(self, request: Request, asker: Person, gone: Callable[[], None]) -> Reply:
        owner = f"reply:{request.key}"
        status = Status(self.api, self._posts, owner, request.place)
        if not request.is_first_attempt and await self._posts.of(owner):
            # An answer that was interrupted may not come out the same, so it starts over.
            await status.presume_set()
            with suppress(ChatRefused):
                if not await self.poster.retract(owner, unless_whole=True):
                    return DeliveredReply(status)
        recipient = replace(asker, team=asker.team or self.me.team)
        new_stream = partial(Stream, self.api, self._posts, status, recipient)
        messages = MessageSequence(owner, request.place, self.poster, new_stream)
        return SlackReply(messages, status, self.api.pacer, gone)

    async def post(self, key: str, place: ThreadRef, markdown: str, *, on_behalf_of: str) -> None:
        credit = blocks.small_print(f"{SENT_FOR}<@{on_behalf_of}>")
        if not (parts := split(escape_pings(markdown))):
            raise ChatRefused("no_text")
        for number, part in enumerate(parts):
            await self.poster.post_markdown(Slot(key, place, str(number)), part, credit)

    async def upload(self, key: str, place: ThreadRef, filename: str, content: bytes) -> None:
        await self.poster.upload(Slot(key, place), filename, content)

    async def download(self, place: ThreadRef, filename: str, limit: int) -> bytes:
        file = await shared_file(self.api, self.reader, place, filename)
        return await download(self.api, file, limit)

    async def notify(self, key: str, user: str, notice: Notice) -> None:
        await self._send_dm(key, user, blocks.notice(notice))

    async def announce(self, key: str, place: ThreadRef, notice: Notice) -> None:
        await self.poster.post(Slot(key, place), blocks.notice(notice))

    async def revise(self, key: str, notice: Notice) -> None:
        await self.poster.update(key, "0", blocks.notice(notice))

    async def whisper(self, request: Request, notice: Notice) -> None:
        await self.whisper_content(request, blocks.notice(notice))

    async def whisper_content(self, request: Request, content: Content) -> None:
        """Use the request's own URL, which works anywhere but does not outlive a restart."""
        place, body = request.place, content.arguments()
        if request.reply_url:
            with suppress(ChatUnavailable):
                is_click = isinstance(request, Click) and request.on_whisper
                body_for_url = body | {"response_type": "ephemeral", "replace_original": is_click}
                return await self.api.post_to_url(request.reply_url, json=body_for_url)
        if place.channel:
            with suppress(ChatRefused):
                return await self.poster.post_ephemeral(place, request.user, content)
        return await self._send_dm(f"whisper:{request.key}", request.user, content)

    async def post_card(self, call: Call) -> None:
        await self._post_card(call, call.place)
        if call.approval == "admin":
            # The thread may be one that no admin can see.
            admins = await self.directory.admins()
            for admin in [] if call.user in admins else admins:
                with suppress(ChatRefused):
                    await self._post_card(call, ThreadRef(await self.directory.dm(admin)))

    async def card_expired(self, call_id: str) -> None:
        """The card itself says so."""

    async def update_card(self, call: Call) -> None:
        *earlier, last = card(call, self.link(call.place))
        await self.poster.update(f"card:{call.id}", str(len(earlier)), last)

    async def _post_card(self, call: Call, place: ThreadRef) -> None:
        for number, content in enumerate(card(call, self.link(call.place))):
            await self.poster.post(Slot(f"card:{call.id}", place, str(number)), content)

    async def _send_dm(self, key: str, user: str, content: Content) -> None:
        await self.poster.post(Slot(key, ThreadRef(await self.directory.dm(user))), content)
