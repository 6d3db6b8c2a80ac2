"""The `Chat` port for Slack: posts, notices, approval cards, files and history."""

from contextlib import suppress
from datetime import datetime

from grokdesk.agent.store.calls import Calls
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import (
    Call,
    Channel,
    Click,
    Excerpt,
    Figure,
    Notice,
    Person,
    Request,
    ThreadRef,
)
from grokdesk.slack import blocks
from grokdesk.slack.api import SlackApi
from grokdesk.slack.blocks import Content
from grokdesk.slack.card_copies import CardCopies
from grokdesk.slack.charts import chart_message
from grokdesk.slack.directory import SlackDirectory
from grokdesk.slack.download import download
from grokdesk.slack.fallback import BAD_CONTENT
from grokdesk.slack.history import History, shared_file
from grokdesk.slack.identity import Identity
from grokdesk.slack.markdown import escape_pings, split
from grokdesk.slack.markup import linked_thread
from grokdesk.slack.poster import Poster, Posts, Slot
from grokdesk.slack.reader import SENT_FOR, Message, Reader


class SlackChat:
    def __init__(
        self,
        api: SlackApi,
        me: Identity,
        directory: SlackDirectory,
        db: Database,
        manifest_file: ManifestFile,
    ) -> None:
        self.api = api
        self.me = me
        self.directory = directory
        self.poster = Poster(api, me, Posts(db))
        self.cards = CardCopies(self.poster, directory, Calls(db))
        self.reader = Reader(api, me, directory, db, manifest_file)
        self._history = History(api, me, self.reader)

    def link(self, place: ThreadRef) -> str:
        return self.me.link(place)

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

    async def post(
        self, key: str, place: ThreadRef, markdown: str, *, on_behalf_of: str = ""
    ) -> None:
        credit = blocks.small_print(f"{SENT_FOR}<@{on_behalf_of}>") if on_behalf_of else []
        if not (parts := split(escape_pings(markdown))):
            raise ChatRefused("no_text")
        for number, part in enumerate(parts):
            await self.poster.post_markdown(Slot(key, place, str(number)), part, credit)

    async def upload(
        self, key: str, place: ThreadRef, filename: str, content: bytes, alt_text: str = ""
    ) -> None:
        await self.poster.upload(Slot(key, place), filename, content, alt_text)

    async def post_chart(self, key: str, place: ThreadRef, figure: Figure) -> bool:
        if (message := chart_message(figure)) is None:
            return False
        try:
            await self.poster.post_as_is(Slot(key, place), message)
        except ChatRefused as refusal:
            if refusal.code not in {*BAD_CONTENT, "invalid_arguments"}:
                raise
            return False
        return True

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
        """Show something to the requester alone.

        The reply URL works in any channel, but is lost in a restart. Without it, this sends an
        ephemeral message or, failing that, a direct message.
        """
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

    async def post_card(self, call: Call, place: ThreadRef) -> None:
        await self.cards.post(call, place)

    async def update_card(self, call: Call) -> None:
        await self.cards.update(call)

    async def remind(self, call: Call) -> None:
        await self.cards.remind(call)

    async def link_to(self, key: str) -> str:
        for post in await self.poster.posts.of(key):
            if post.complete:
                is_file = not post.ts[:1].isdigit()  # Slack does not say which message holds it
                return self.me.link(post.place, "" if is_file else post.ts)
        return ""

    async def _send_dm(self, key: str, user: str, content: Content) -> None:
        await self.poster.post(Slot(key, ThreadRef(await self.directory.dm(user))), content)
