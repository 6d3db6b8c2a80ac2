"""The steps that post in Slack, all in one thread, through the code that the bot uses."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from grokdesk.config import ManifestFile
from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import Call, CallState, Json, Person, ThreadRef
from grokdesk.setup.live.steps import INVITE, StepProblem
from grokdesk.slack import blocks
from grokdesk.slack.api import SlackApi
from grokdesk.slack.cards import card
from grokdesk.slack.directory import SlackDirectory
from grokdesk.slack.download import download
from grokdesk.slack.identity import Identity
from grokdesk.slack.markdown import PingEscaper
from grokdesk.slack.pacing import STATUS, STOP
from grokdesk.slack.poster import Poster, Posts, Slot
from grokdesk.slack.refusals import meaning
from grokdesk.slack.stream import Status, Stream, StreamClosed

OWNER = "doctor"
TITLE = "Grokdesk is checking its set-up. This thread will be deleted in a moment."
SAMPLE = "This is a test of a streamed answer."
FILE_NAME, FILE_CONTENT = "grokdesk-check.txt", "A test file: é, ✅.\n".encode()
MAX_CHARACTERS = 2000
MAX_MEMBERS = 20  # to look through for a person
SHARE_WAITS = (0, 0.5, 1, 2, 4, 8)  # an upload reaches its thread a moment after Slack takes it
GONE = {"message_not_found", "file_not_found", "file_deleted"}


class SlackSteps:
    def __init__(
        self, api: SlackApi, me: Identity, posts: Posts, file: ManifestFile, channel: str
    ) -> None:
        self.api = api
        self.me = me
        self.posts = posts
        self.poster = Poster(api, me, posts)
        self.directory = SlackDirectory(api, me, file, posts.db)
        self._channel = channel
        self._place: ThreadRef | None = None
        self._file: Json | None = None

    @property
    def place(self) -> ThreadRef:
        if self._place is None:
            raise StepProblem("skip", "needs a thread in the channel")
        return self._place

    def slot(self, part: str) -> Slot:
        return Slot(OWNER, self.place, part)

    async def thread(self) -> str:
        channel = await self.directory.find_channel(self._channel)
        if channel is None:
            raise StepProblem("FAIL", f"The bot sees no channel {self._channel}. {INVITE}")
        if not channel.has_bot:
            raise StepProblem("FAIL", f"The bot is not in {channel}. {INVITE}")
        root = Slot(OWNER, ThreadRef(channel.id), "root")
        ts = await self.poster.post(root, blocks.Content(TITLE, blocks.sections(TITLE)))
        self._place = ThreadRef(channel.id, ts)
        await self.messages()
        return f"posted in {channel}, and read the thread back"

    async def status(self) -> str:
        where: Json = {"channel_id": self.place.channel, "thread_ts": self.place.thread}
        try:
            await self.api.call(STATUS, status="processing", **where)
        except ChatRefused as refusal:
            raise StepProblem(
                "warn",
                f"Slack refuses it ({refusal.code}): {meaning(refusal.code)}. "
                "Threads show no working status or stop button; `/grok stop` still works.",
            ) from None
        await self.api.call(STATUS, status="active", **where)
        return "Slack shows that the bot is working"

    async def streamed_answer(self, pieces: Sequence[str]) -> str:
        slot, escaper = self.slot("answer"), PingEscaper()
        text = escaper.feed("".join(pieces).strip()[:MAX_CHARACTERS] or SAMPLE) + escaper.flush()
        status = Status(self.api, self.posts, OWNER, slot.place)
        stream = Stream(self.api, self.posts, status, await self.person())
        try:
            await stream.show(slot, text[: len(text) // 3], {"web_search": "in_progress"})
            await stream.show(slot, text[: len(text) * 2 // 3], {"web_search": "complete"})
            await stream.stop(slot, text, {}, blocks.small_print("A footer"))
        except (ChatRefused, StreamClosed) as error:
            await self.poster.post_markdown(self.slot("whole"), text)
            fallback = "Answers are posted whole instead, which works."
            code = str(error.__cause__ if isinstance(error, StreamClosed) else error)
            why = f"Slack refuses the stream ({code}): {meaning(code)}."
            raise StepProblem("warn", f"{why} {fallback}") from None
        return "Slack took an answer piece by piece"

    async def card(self) -> str:
        place, person = self.place, await self.person()
        call = Call(OWNER, place, OWNER, OWNER, person.id, "test_the_set_up", "{}", OWNER)
        call = replace(call, state=CallState.AWAITING, approval="requester", expires_at=time.time())
        call = replace(
            call,
            sentence="Is this test card readable?",
            shown={"Note": "Only a test. The buttons do nothing."},
        )
        slot, content = self.slot("card"), card(call)[-1]
        where: Json = {"channel": place.channel, "thread_ts": place.thread}
        try:  # not through the poster, which would hide a refusal behind a plainer card
            ts = (await self.api.send("chat.postMessage", **where, **content.arguments()))["ts"]
        except ChatRefused as refusal:
            await self.poster.post(slot, content)
            text = f"Slack refuses its layout ({refusal.code}). A plainer form is posted instead."
            raise StepProblem("warn", text) from None
        await self.posts.begin(slot.key, OWNER, place)
        await self.posts.record(slot.key, ts)
        expired = card(replace(call, state=CallState.FINISHED))[-1]
        await self.api.call("chat.update", channel=place.channel, ts=ts, **expired.arguments())
        return "an approval card was posted, and then updated"

    async def upload(self) -> str:
        await self.poster.upload(self.slot("file"), FILE_NAME, FILE_CONTENT)
        for seconds in SHARE_WAITS:
            await asyncio.sleep(seconds)
            files = [file for message in await self._ours() for file in message.get("files", ())]
            if files:
                self._file = files[-1]
                return "a file reached the thread"
        raise StepProblem("FAIL", "Slack took the file, but has not shown it. Try again.")

    async def download(self) -> str:
        if self._file is None:
            raise StepProblem("skip", "needs the upload")
        if await download(self.api, self._file, 2**20) != FILE_CONTENT:
            raise StepProblem("FAIL", "Other bytes came back. Check any proxy to files.slack.com.")
        return "the same bytes came back"

    async def clean_up(self) -> str:
        """Delete all that was posted, the thread's root last."""
        if not (posts := await self.posts.of(OWNER)):
            return "nothing was posted"
        channel = posts[0].place.channel
        files = {post.ts for post in posts if post.ts.startswith("F")}
        stamps = {post.ts for post in posts if post.ts} - files
        if self._place:
            with suppress(ChatRefused, ChatUnavailable):  # for those whose ids we were never told
                stamps |= {message["ts"] for message in await self._ours()}
        for post in posts:
            if post.streamed and post.ts and not post.complete:
                with suppress(ChatRefused, ChatUnavailable):
                    await self.api.call(STOP, holder=OWNER, channel=channel, ts=post.ts)
        faults = [await self._delete("files.delete", file=file) for file in files]
        for ts in sorted(stamps, reverse=True):
            faults.append(await self._delete("chat.delete", channel=channel, ts=ts))
        if codes := ", ".join(sorted(set(filter(None, faults)))):
            where = self.me.link(self._place or ThreadRef(channel))
            raise StepProblem(
                "warn", f"Slack kept part of it ({codes}). Delete it by hand: {where}"
            )
        for post in posts:
            await self.posts.drop(post.key)
        return "deleted all that was posted"

    async def messages(self) -> list[Json]:
        where: Json = {"channel": self.place.channel, "ts": self.place.thread}
        return [each async for each in self.api.pages("conversations.replies", "messages", **where)]

    async def person(self) -> Person:
        """Someone in the channel, since a stream and a card are each addressed to a person."""
        members = await self.api.call(
            "conversations.members", channel=self.place.channel, limit=MAX_MEMBERS
        )
        for member in members["members"]:
            user = (await self.api.call("users.info", user=member))["user"]
            if not (user.get("is_bot") or user.get("deleted")):
                return await self.directory.person(member)
        raise StepProblem("FAIL", "No person is in the channel. Join it, and try again.")

    async def _ours(self) -> list[Json]:
        return [message for message in await self.messages() if message.get("user") == self.me.user]

    async def _delete(self, method: str, **what: str) -> str:
        """Empty if it is gone, or else why not."""
        try:
            await self.api.call(method, **what)
        except (ChatRefused, ChatUnavailable) as error:
            return "" if str(error) in GONE else str(error)
        return ""
