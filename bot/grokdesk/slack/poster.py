"""Posts each message exactly once.

Slack has no idempotency key. So the intent is stored first, each message is tagged, and after a
lost response the tag is searched for before the message is sent again.
"""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from contextvars import Context
from dataclasses import dataclass, replace
from functools import partial

import stamina

from grokdesk.db.database import Fenced, Repository, Result, read_only, transaction_on
from grokdesk.errors import ChatRefused, ChatUnavailable, OutcomeUnknown, Refused, StoreUnavailable
from grokdesk.records import Json, ThreadRef
from grokdesk.slack import blocks
from grokdesk.slack.api import ATTEMPTS, ResponseLost, SlackApi
from grokdesk.slack.blocks import Content
from grokdesk.slack.fallback import BAD_CONTENT, TOO_LONG, send_or_simplify, send_simplified
from grokdesk.slack.identity import Identity
from grokdesk.slack.markdown import block_count, size, split

CLOCK_SKEW_SECONDS = 3600
MIN_PART_BYTES = 500
SAFE_BLOCK_COUNT = 10  # fits in a message beside the largest footer
MAX_UPDATE_CHARACTERS = 4000


@dataclass(frozen=True)
class Post:
    """The stored record of a message that was sent, or was about to be."""

    key: str
    owner: str
    place: ThreadRef
    streamed: bool
    ts: str  # Slack's id for the message or file, once known
    complete: bool
    created_at: float


class Posts(Repository):
    """Each write is atomic on a row that only its owner changes, so none needs a lock."""

    async def begin(
        self, key: str, owner: str, place: ThreadRef, *, streamed: bool = False
    ) -> Post | None:
        """Store the intent to post. If it is already stored, return that record."""

        def write() -> tuple[Result, Result]:
            added = self.db.defer_insert(
                "posts",
                key=key,
                owner=owner,
                place=str(place),
                streamed=int(streamed),
                created_at=time.time(),
            )
            return added, self.db.defer("select * from posts where key = ?", key)

        added, stored = await self.db.run(write, [])
        return None if added.count() else _post_of(stored.rows()[0])

    @transaction_on()
    def record(self, key: str, ts: str, *, complete: bool = True) -> None:
        """Store a post's id in Slack, and mark it if its owner or thread holds internal data."""
        self.db.defer("update posts set ts = ?, complete = ? where key = ?", ts, int(complete), key)
        self.db.defer(
            """insert into marked select ts from posts where key = ? and (
                   exists (select 1 from marked where marked.id = posts.owner)
                   or (select private from threads where threads.place = posts.place) = 1
               ) on conflict do nothing""",
            key,
        )

    @transaction_on()
    def drop(self, key: str) -> None:
        self.db.defer("delete from posts where key = ?", key)

    @read_only
    def of(self, owner: str) -> list[Post]:
        rows = self.db.rows("select * from posts where owner = ? order by id", owner)
        return list(map(_post_of, rows))

    @read_only
    def known(self, place: ThreadRef) -> set[str]:
        """Return the ids of the recorded posts in a thread."""
        return set(self.db.column("select ts from posts where place = ?", str(place)))


def _post_of(row: Json) -> Post:
    return Post(
        row["key"],
        row["owner"],
        ThreadRef.parse(row["place"]),
        bool(row["streamed"]),
        row["ts"],
        bool(row["complete"]),
        row["created_at"],
    )


@dataclass(frozen=True)
class Slot:
    """Identifies one of the messages that make up an answer, a card or a post."""

    owner: str
    place: ThreadRef
    part: str = "0"
    is_last: bool = True

    @property
    def key(self) -> str:
        return f"{self.owner}/{self.place}/{self.part}"

    @property
    def metadata(self) -> Json:
        ends = {"ends": _tag(self.owner)} if self.is_last else {}
        return {"event_type": "grokdesk_post", "event_payload": {"key": _tag(self.key), **ends}}


@asynccontextmanager
async def undone_if_taken_over(undo: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Guard a call to Slack that a frozen replica may make late, after another has finished."""

    async def try_to_undo() -> None:
        with suppress(ChatRefused, ChatUnavailable, StoreUnavailable):
            await undo()

    try:
        yield
    except (Fenced, asyncio.CancelledError):  # a replica learns of a takeover by either
        # In an empty context, since this request's own calls are fenced.
        await asyncio.shield(asyncio.create_task(try_to_undo(), context=Context()))
        raise


class Poster:
    def __init__(self, api: SlackApi, me: Identity, posts: Posts) -> None:
        self.api = api
        self.me = me
        self.posts = posts
        self.under_answers: list[Callable[[str], Json]] = []  # see `Parts`

    def extras(self, turn: str) -> list[Json]:
        """The blocks that features add under a turn's finished answer."""
        return [make(turn) for make in self.under_answers] if turn else []

    async def post(self, slot: Slot, content: Content) -> str:
        """Post a message unless its slot is already filled, and return its timestamp."""
        return await send_or_simplify(partial(self._post, slot), content)

    async def post_as_is(self, slot: Slot, arguments: Json) -> str:
        """Like `post`, but if Slack refuses the message, so does this."""
        return await self._post(slot, arguments)

    async def post_markdown(self, slot: Slot, text: str, after: Sequence[Json] = ()) -> str:
        """Post Markdown, split or simplified if Slack refuses it. Return the last timestamp."""
        content = Content(text, [blocks.markdown(text), *after])
        try:
            return await self._post(slot, content.arguments())
        except ChatRefused as refusal:
            if not _may_fit_if_split(text, refusal.code):
                return await send_simplified(partial(self._post, slot), content, refusal)
            *earlier, last = split(text, size(text) * 2 // 3)
            for number, part in enumerate(earlier):
                await self.post_markdown(_sub_slot(slot, number, is_last=False), part)
            return await self.post_markdown(
                _sub_slot(slot, len(earlier), is_last=slot.is_last), last, after
            )

    async def post_ephemeral(self, place: ThreadRef, user: str, content: Content) -> None:
        """Show something to one person. Slack shows it in a thread only if that has replies."""
        thread = place.thread if await self._has_replies(place) else None
        where: Json = {"channel": place.channel, "thread_ts": thread, "user": user}
        await send_or_simplify(
            lambda body: self.api.call("chat.postEphemeral", **where, **body), content
        )

    async def upload(self, slot: Slot, filename: str, content: bytes, alt_text: str = "") -> None:
        async def send() -> str:
            ticket = await self.api.call(
                "files.getUploadURLExternal",
                filename=filename,
                length=len(content),
                alt_txt=alt_text or None,
            )
            await self.posts.record(slot.key, ticket["file_id"], complete=False)
            await self.api.post_to_url(ticket["upload_url"], data=content)
            await self.api.send(
                "files.completeUploadExternal",
                files=[{"id": ticket["file_id"], "title": filename}],
                channel_id=slot.place.channel,
                thread_ts=slot.place.thread,
            )
            return str(ticket["file_id"])

        await self._send_once(slot, send)

    async def update(self, owner: str, part: str, content: Content) -> None:
        """Edit one part wherever it was posted, skipping messages that have been deleted."""
        for post in await self.posts.of(owner):
            if post.key == Slot(owner, post.place, part).key:
                with suppress(ChatRefused):
                    await self.edit(post, content)

    async def edit(self, post: Post, content: Content) -> None:
        """Edit one message, unless it never reached Slack."""
        if ts := post.ts or _find(post, await self._own_messages_since(post)):
            await send_or_simplify(partial(self._update, post.place, ts), content)

    async def retract(self, owner: str, *, unless_whole: bool = False) -> bool:
        """Delete an owner's messages. Return False if `unless_whole` kept a complete set."""
        if not (posts := await self.posts.of(owner)):
            return True
        messages = await self._own_messages_since(posts[0])
        if unless_whole and any(_payload(m).get("ends") == _tag(owner) for m in messages):
            return False
        for post in posts:
            await self._retract(post, messages)
        return True

    async def abandon(self, slot: Slot) -> None:
        """Delete a draft, or what a broken stream left in a slot that will not be filled."""
        for post in await self.posts.of(slot.owner):
            if post.key == slot.key and post.complete:
                await remove_message(self.api, post, post.ts)
                await self.posts.drop(post.key)
            elif post.key == slot.key:
                await self._retract(post, await self._own_messages_since(post))

    async def _post(self, slot: Slot, body: Json) -> str:
        sent: list[str] = []

        async def send() -> str:
            posted = await self.api.send(
                "chat.postMessage",
                channel=slot.place.channel,
                thread_ts=slot.place.thread,
                metadata=slot.metadata,
                unfurl_links=False,
                unfurl_media=False,
                **body,
            )
            sent.append(str(posted["ts"]))
            return sent[-1]

        async def undo() -> None:
            if sent:
                await self._remove_if_doubled(slot, sent[-1])

        async with undone_if_taken_over(undo):
            return await self._send_once(slot, send)

    async def _remove_if_doubled(self, slot: Slot, ts: str) -> None:
        """Take back a frozen replica's late post, if the one that took over has posted it too."""
        post = Post(slot.key, slot.owner, slot.place, False, ts, True, time.time())
        if _find(post, [m for m in await self._own_messages_since(post) if m["ts"] != ts]):
            await remove_message(self.api, post, ts)

    async def _update(self, place: ThreadRef, ts: str, body: Json) -> None:
        if len(text := body["text"]) > MAX_UPDATE_CHARACTERS:  # a card's verdict is at its end
            half = MAX_UPDATE_CHARACTERS // 2 - 1
            body = body | {"text": f"{text[:half]}…{text[-half:]}"}
        await self.api.call("chat.update", channel=place.channel, ts=ts, **body)

    async def _has_replies(self, place: ThreadRef) -> bool:
        if not place.thread:
            return False
        try:
            thread = await self.api.once(
                "conversations.replies", channel=place.channel, ts=place.thread, limit=1
            )
        except (ChatRefused, ChatUnavailable):
            return False
        return any(m.get("reply_count") or m["ts"] != place.thread for m in thread["messages"])

    async def _retract(self, post: Post, messages: list[Json]) -> None:
        if ts := _find(post, messages):
            await remove_message(self.api, post, ts)
        elif post.streamed:
            await self._remove_stream(post, messages)
        await self.posts.drop(post.key)

    async def _send_once(self, slot: Slot, send: Callable[[], Awaitable[str]]) -> str:
        async for attempt in stamina.retry_context(ResponseLost, ATTEMPTS, timeout=None):
            with attempt:
                ts = await self._find_earlier(slot) or await self._send(slot, send)
        await self.posts.record(slot.key, ts)
        return ts

    async def _find_earlier(self, slot: Slot) -> str | None:
        """Store the intent, and return the id of an earlier attempt that reached Slack."""
        earlier = await self.posts.begin(slot.key, slot.owner, slot.place)
        if earlier is None or earlier.complete:
            return earlier.ts if earlier else None
        try:
            messages = await self._own_messages_since(earlier)
        except ChatRefused as refusal:
            if earlier.place.thread:
                raise
            raise OutcomeUnknown(
                f"Slack did not confirm the post, and I cannot look ({refusal.reason})."
            ) from refusal
        if not (ts := _find(earlier, messages)) and earlier.streamed:
            await self._remove_stream(earlier, messages)
        return ts

    async def _send(self, slot: Slot, send: Callable[[], Awaitable[str]]) -> str:
        try:
            return await send()
        except (ChatRefused, ChatUnavailable, Refused) as error:
            if not isinstance(error, ResponseLost):
                await self.posts.drop(slot.key)
            raise

    async def _own_messages_since(self, post: Post) -> list[Json]:
        place = post.place
        thread = {"ts": place.thread} if place.thread else {}
        oldest = post.created_at - CLOCK_SKEW_SECONDS
        pages = self.api.pages(
            "conversations.replies" if place.thread else "conversations.history",
            "messages",
            channel=place.channel,
            oldest=f"{oldest:.6f}",
            include_all_metadata=True,
            **thread,
        )
        return [m async for m in pages if self._is_ours(m) and m["ts"] != place.thread]

    def _is_ours(self, message: Json) -> bool:
        return message.get("bot_id") == self.me.bot or message.get("user") == self.me.user

    async def _remove_stream(self, post: Post, messages: list[Json]) -> None:
        if post.ts:
            return await remove_message(self.api, post, post.ts)
        # An open stream has no tag. If we never learnt its id, it is the one we cannot account for.
        known = await self.posts.known(post.place)
        for message in messages:
            if not (_payload(message) or message.get("files") or message["ts"] in known):
                await remove_message(self.api, post, message["ts"])
        return None


async def remove_message(api: SlackApi, post: Post, ts: str) -> None:
    message = {"channel": post.place.channel, "ts": ts}
    if post.streamed:
        with suppress(ChatRefused):
            await api.call(
                "chat.stopStream", holder=post.owner, session_status="processing", **message
            )
    with suppress(ChatRefused):
        await api.call("chat.delete", holder=post.owner, **message)


def _may_fit_if_split(markdown: str, code: str) -> bool:
    if code in TOO_LONG:
        return size(markdown) > MIN_PART_BYTES
    # Slack turns Markdown into many blocks, and only it knows how many.
    return code in BAD_CONTENT and block_count(markdown) > SAFE_BLOCK_COUNT


def _sub_slot(slot: Slot, number: int, *, is_last: bool) -> Slot:
    return replace(slot, part=f"{slot.part}.{number}", is_last=is_last)


def _tag(key: str) -> str:
    # The whole workspace can read metadata.
    return hashlib.sha256(key.encode()).hexdigest()[:24]


def _payload(message: Json) -> Json:
    return dict(message.get("metadata", {}).get("event_payload", {}))


def _find(post: Post, messages: list[Json]) -> str | None:
    for message in messages:
        if _payload(message).get("key") == _tag(post.key):
            return str(message["ts"])
        if any(file["id"] == post.ts for file in message.get("files", ())):
            return post.ts
    return None
