"""Reads a question for the model, with its thread so far and the messages that it links to."""

import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from functools import cache, partial
from typing import Any

from grokdesk.agent.access import refusal_to_read
from grokdesk.agent.store.clips import Clips
from grokdesk.agent.store.threads import Provenance, SeenMessages, forgetting_scopes
from grokdesk.agent.store.transcript import Transcript
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import NO_ACTIONS_FOR_GUESTS, ChatRefused, ChatUnavailable
from grokdesk.policy import PolicyContext
from grokdesk.records import Channel, Item, Json, Person, Question, Request, ThreadRef
from grokdesk.slack.api import SlackApi
from grokdesk.slack.directory import SlackDirectory
from grokdesk.slack.files import Files, Outliner
from grokdesk.slack.identity import Identity
from grokdesk.slack.intake import question_key
from grokdesk.slack.markup import (
    Link,
    content,
    files,
    links_in,
    mentioned,
    plain,
    safe_name,
    unfurled,
)

HEADING_CHARACTERS = 80
SENT_FOR = "Sent for "


@dataclass(frozen=True)
class Message:
    place: ThreadRef  # its thread, which it may be the root of
    ts: str
    author: str  # the id of a person or an app
    markup: str
    app_name: str = ""
    files: Sequence[Json] = ()
    unfurled: Sequence[str] = ()
    latest_reply: Decimal = Decimal(0)
    is_relayed: bool = False  # an action sent it for somebody

    @classmethod
    def parse(cls, channel: str, raw: Json) -> "Message":
        app = raw.get("username") or raw.get("bot_profile", {}).get("name") or "app"
        return cls(
            place=ThreadRef(channel, raw.get("thread_ts") or raw["ts"]),
            ts=raw["ts"],
            author=raw.get("user") or raw.get("bot_id", ""),
            markup=content(raw),
            app_name=app if raw.get("bot_id") else "",
            files=files(raw),
            unfurled=unfurled(raw),
            latest_reply=Decimal(raw.get("latest_reply", 0)),
            is_relayed=any(map(_is_credit, raw.get("blocks") or ())),
        )

    @property
    def id(self) -> str:
        return f"{self.place.channel}:{self.ts}"

    @property
    def scopes(self) -> tuple[str, ...]:
        """The `/grok forget` scopes that include this message."""
        return forgetting_scopes(self.author, self.place)

    @property
    def at(self) -> Decimal:
        return Decimal(self.ts)

    @property
    def is_root(self) -> bool:
        return self.ts == self.place.thread


def _is_credit(block: Json) -> bool:
    texts = (element.get("text") for element in block.get("elements", ()))
    return block.get("type") == "context" and str(next(texts, "")).startswith(SENT_FOR)


async def fetch_thread(api: SlackApi, place: ThreadRef, **window: Any) -> list[Message]:
    """Oldest first. Slack's pages come in either order, and each may repeat the root."""
    pages = api.pages(
        "conversations.replies", "messages", channel=place.channel, ts=place.thread, **window
    )
    found = {raw["ts"]: raw async for raw in pages if raw.get("subtype") != "tombstone"}
    return [Message.parse(place.channel, found[ts]) for ts in sorted(found, key=Decimal)]


async def fetch_top_level(api: SlackApi, channel: str, **window: Any) -> AsyncIterator[Message]:
    """Newest first. A deleted root comes with no words, since its replies are still there."""
    async for raw in api.pages("conversations.history", "messages", channel=channel, **window):
        is_deleted = raw.get("subtype") == "tombstone"
        yield Message.parse(channel, raw | {"text": ""} if is_deleted else raw)


def newest(messages: list[Message], room: int, overhead: int = HEADING_CHARACTERS) -> list[Message]:
    """As many of the newest messages as fit in `room` characters."""
    for number, message in reversed(list(enumerate(messages))):
        if (room := room - len(message.markup) - overhead) < 0:
            return messages[number + 1 :]
    return messages


def root_and_newest(messages: list[Message], room: int) -> list[Message]:
    if not (messages and messages[0].is_root):
        return newest(messages, room)
    root, *replies = messages
    return [root, *newest(replies, room - len(root.markup))]


MAX_NAMES = 80

_LIKE_A_HEADING = re.compile(r"\A([^\w\[]*)\[(?=.*@)")


class Wording:
    """Writes messages as text for the model, each under a heading that names its author.

    Names and times are as one person may see them. After `MAX_NAMES` look-ups, ids stay ids.
    """

    def __init__(
        self, directory: SlackDirectory, redact: Callable[[str], str], reader: Person, me: Identity
    ) -> None:
        self._directory = directory
        self._redact = redact
        self._reader = reader
        self._me = me
        self._names = {reader.id: safe_name(reader.name)}

    def asks(self, where: str, at: float | None = None) -> str:
        now = datetime.fromtimestamp(at or time.time(), self._reader.zone)
        who = f"{self._names[self._reader.id]} (<@{self._reader.id}>)"
        return f"[{who} asks, {now:%A %Y-%m-%d %H:%M} {now.tzinfo}, {where}]"

    async def wrote(self, message: Message, where: str = "") -> str:
        if message.app_name:  # an app can post under any name
            who = f"An app named {safe_name(message.app_name)}"
        else:
            who = await self._name(message.author)
        when = datetime.fromtimestamp(int(message.at), self._reader.zone)
        who += f" (<@{message.author}>)" if message.author else ""
        heading = f"[{who} wrote, {when:%a %Y-%m-%d %H:%M}{where}]"
        return f"{self._redact(heading)}\n{escape_headings(await self.plain(message.markup))}"

    async def plain(self, markup: str) -> str:
        users, channels = mentioned(markup)
        names = {self._me.user: safe_name(self._me.name)}
        if not self._reader.is_guest:  # the bot's view of the workspace is wider than a guest's
            names = {user: await self._name(user) for user in sorted(users)}
            names |= {each: await self._name(each, is_channel=True) for each in sorted(channels)}
        return self._redact(plain(markup, names))

    async def _name(self, key: str, *, is_channel: bool = False) -> str:
        if key not in self._names and len(self._names) <= MAX_NAMES:
            if is_channel:
                self._names[key] = await self._directory.public_name(key)
            else:
                self._names[key] = safe_name(await self._directory.person_name(key))
        return self._names.get(key, "")


def describe_channel(channel: Channel) -> str:
    """A conversation's name and kind, for the model."""
    if channel.is_dm:
        return "a direct message with you"
    if channel.name.startswith("mpdm-"):
        return f"a group direct message (<#{channel.id}>)"
    kind = "a private channel" if channel.is_private else "a public channel"
    shared = " shared with another organisation" if channel.is_shared else ""
    name = f"#{safe_name(channel.name)} " if channel.name else ""
    return f"{name}(<#{channel.id}>), {kind}{shared}"


def escape_headings(text: str) -> str:
    """Escape any line that could pass for the heading of somebody else's message."""
    lines = text.splitlines(keepends=True)
    return "".join(_LIKE_A_HEADING.sub(r"\1\\[", line) for line in lines)


THREAD_CHARACTERS = 200_000
LINK_CHARACTERS = 20_000
MAX_LINKS = 5
END_OF_TIME = "9999999999.999999"

TOO_LONG = "{} is too long to read whole, so {:,} of its older replies were left out."
UNREADABLE = "I could not read the earlier messages in this thread. {}"
FORGOTTEN = "Messages here that I was asked to forget, and so did not read: {:,}."
NOT_OPENED = "I could not open the link {}: {}"
TOO_MANY_LINKS = f"I opened only the newest {MAX_LINKS} links to other messages."
GUEST = (
    "\n[This person is a guest. Answer their questions. If they ask you to do something, such as "
    f'to post, schedule or look up internal data, say: "{NO_ACTIONS_FOR_GUESTS}"]'
)
VIEWING = "\n[They have this open in Slack, which has not been read: {}]"

# A `files.Hear`, given first the request that pays, if any does, and the message with the file.
Transcriber = Callable[[Request | None, Message, Json], Awaitable[tuple[str, str] | None]]


class Reader:
    def __init__(
        self,
        api: SlackApi,
        me: Identity,
        directory: SlackDirectory,
        db: Database,
        manifest_file: ManifestFile,
    ) -> None:
        self.outliners: list[Outliner] = []  # from features
        self.transcriber: Transcriber | None = None  # likewise
        self._api = api
        self._me = me
        self._directory = directory
        self._seen = SeenMessages(db)
        self._clips = Clips(db)
        self._transcript = Transcript(db)
        self._provenance = Provenance(db)
        self._manifest_file = manifest_file

    def wording(self, reader: Person) -> Wording:
        return Wording(self._directory, self._manifest_file.secrets.redact, reader, self._me)

    async def read(self, request: Question, asker: Person, where: str) -> list[Item]:
        """The new messages of the thread, those that are linked, and last the question."""
        wording = self.wording(asker)
        files = cache(self._files)  # one budget for the question, made when a file turns up
        question = Message(
            request.place,
            request.ts or request.place.thread,
            asker.id,
            request.text,
            files=request.files,
            unfurled=request.unfurled,
        )
        try:
            said, notes = await self._earlier_messages(question)
            read_until = question.ts
        except (ChatRefused, ChatUnavailable) as error:
            said, notes, read_until = [], [_note(UNREADABLE.format(_why(error)))], ""
        await self._inherit_marks(request.place, [question, *said])
        heading = wording.asks(where)
        text = f"{heading}\n{escape_headings(await wording.plain(request.text))}"
        if asker.is_guest:
            text += GUEST
        if viewing := request.viewing:
            text += VIEWING.format(self._me.link(ThreadRef.parse(viewing)))

        # Newest first, since names and files are read only up to a limit.
        items = [await self._item(question, text, files, request)]
        for message in reversed(said):
            item = await self._item(message, await wording.wrote(message), files, request)
            items.append(replace(item, messages=(message.id,)))
        asked, *thread = items
        linked = []
        links = _links_to_open([question, *reversed(said)])
        for link in links[:MAX_LINKS]:
            linked += await self._read_link(link, request, asker, wording, files)
        if len(links) > MAX_LINKS:
            notes.append(_note(TOO_MANY_LINKS))
        return [*reversed(thread), *linked, *notes, replace(asked, read_until=read_until)]

    async def read_about(
        self, subject: Message, asker: Person, *, whole: bool, payer: Request | None = None
    ) -> list[Item]:
        """A message that is no question. With `whole`, the unread rest of its thread is first."""
        wording, files = self.wording(asker), cache(self._files)
        said, notes = list[Message](), list[Item]()
        if whole:
            said, notes = await self._earlier_messages(replace(subject, ts=END_OF_TIME))
        messages = [subject, *(each for each in reversed(said) if each.id != subject.id)]
        await self._inherit_marks(subject.place, messages)
        items = [
            replace(
                await self._item(each, await wording.wrote(each), files, payer), messages=(each.id,)
            )
            for each in messages
        ]
        return [*notes, *reversed(items)]

    async def reread(
        self, message: Message, heading: str, place: ThreadRef, asker: Person
    ) -> Item | None:
        """An edited message, for a transcript that holds it. None if it may no longer be read."""
        link, request = Link(message.place, message.ts), Question("", asker.id, place)
        if message.place.channel != place.channel and await self._refusal(link, request, asker):
            return None
        await self._inherit_marks(place, [message])
        shown = [file.get("id", "") for file in message.files if file.get("mode") != "tombstone"]
        await self._clips.keep_only(message.id, shown)
        words = escape_headings(await self.wording(asker).plain(message.markup))
        return await self._item(message, f"{heading}\n{words}", self._files)

    def _files(self) -> Files:
        is_text_only = self._manifest_file.current.model.api == "chat_completions"
        return Files(self._api, self.outliners, pdf_as_text=is_text_only)

    async def channel_of(self, request: Question) -> Channel:
        """The question's channel. Its event is more current than the directory on sharing."""
        here = await self._directory.channel(request.place.channel)
        return replace(here, is_shared=True) if request.shared else here

    async def _inherit_marks(self, place: ThreadRef, messages: list[Message]) -> None:
        """Mark a thread that takes in, or quotes, a message or a file with internal data."""
        threads = {message.place for message in messages} - {place}
        ids = [message.ts for message in messages if message.author == self._me.user]
        for message in messages:
            ids += [quoted.partition(":")[2] for quoted in message.unfurled]
            ids += [file["id"] for file in message.files if "id" in file]
            shown = (link for link in links_in(message.markup) if link.id in message.unfurled)
            threads.update(link.thread for link in shown)
        if (threads or ids) and await self._provenance.any_marked(threads, ids):
            await self._transcript.mark_private(place)

    async def _earlier_messages(self, question: Message) -> tuple[list[Message], list[Item]]:
        """The messages that are new to the transcript, and notes on what is missing."""
        if question.is_root:
            return [], []
        place = question.place
        since = await self._seen.until(place)
        thread = await fetch_thread(self._api, place, oldest=since, latest=question.ts)
        past = await self._seen.past(place)
        new = [
            message
            for message in thread
            if message.at < Decimal(question.ts)
            and message.id not in past.messages
            and question_key(place.channel, message.ts) not in past.questions
            # Its own answers are in the transcript, but not what it posted from another thread.
            and (message.author != self._me.user or message.is_root or message.is_relayed)
        ]
        allowed = await self.unforgotten(new)
        kept = root_and_newest(allowed, THREAD_CHARACTERS)
        notes = []
        if left_out := {message.id for message in allowed} - {message.id for message in kept}:
            note = _note(TOO_LONG.format("This thread", len(left_out)))
            notes.append(replace(note, messages=tuple(sorted(left_out))))
        if forgotten := {message.id for message in new} - {message.id for message in allowed}:
            text = f"[{FORGOTTEN.format(len(forgotten))}]"
            notes.append(Item("note", text, messages=tuple(sorted(forgotten))))
        return kept, notes

    async def unforgotten(self, messages: list[Message]) -> list[Message]:
        if not messages:
            return []
        scopes = {each for m in messages for each in (m.id, *m.scopes)}
        times = await self._seen.forgotten_until(scopes)
        shown = (m for m in messages if m.id not in times)
        return [m for m in shown if all(m.at > times.get(each, 0) for each in m.scopes)]

    async def _read_link(
        self,
        link: Link,
        request: Question,
        asker: Person,
        wording: Wording,
        files: Callable[[], Files],
    ) -> list[Item]:
        url = self._me.link(link.thread, link.ts)
        try:
            if refusal := await self._refusal(link, request, asker):
                return [_note(NOT_OPENED.format(url, refusal))]
            thread = await fetch_thread(self._api, link.thread)
        except (ChatRefused, ChatUnavailable) as error:
            return [_note(NOT_OPENED.format(url, _why(error)))]
        meant = await self.unforgotten([m for m in thread if link.ts in (m.ts, m.place.thread)])
        if not meant:
            return [_note(NOT_OPENED.format(url, "It is deleted or forgotten."))]
        kept, items = root_and_newest(meant, LINK_CHARACTERS) or meant[-1:], []
        private = link.thread.channel != request.place.channel
        await self._inherit_marks(request.place, kept)
        for message in kept:
            item = await self._item(
                message, await wording.wrote(message, f", at {url}"), files, request
            )
            items.append(
                replace(item, private=private, messages=(message.id,), copy_of=message.scopes)
            )
        if left_out := len(meant) - len(kept):
            items.append(_note(TOO_LONG.format(f"The thread at {url}", left_out)))
        return items

    async def _refusal(self, link: Link, request: Question, asker: Person) -> str:
        here = await self.channel_of(request)
        there = await self._directory.channel(link.thread.channel, fresh=True)
        manifest = self._manifest_file.current
        return await refusal_to_read(manifest, self._directory, PolicyContext(asker, here), there)

    async def _item(
        self, message: Message, text: str, files: Callable[[], Files], payer: Request | None = None
    ) -> Item:
        if not message.files:
            return Item("user", text, author=message.author)
        hear = partial(self.transcriber, payer, message) if self.transcriber else None
        fetched = await files().fetch(list(message.files), self._manifest_file.secrets.redact, hear)
        return Item(
            "user",
            text + escape_headings(fetched.text),
            author=message.author,
            attachments=fetched.attachments,
            remarks=fetched.remarks,
        )


def _links_to_open(messages: list[Message]) -> list[Link]:
    """The links in a thread's messages to what neither Slack nor the thread's root shows."""
    shown = {str(messages[0].place), *(each for message in messages for each in message.unfurled)}
    links = {link.id: link for message in messages for link in links_in(message.markup)}
    return [link for link in links.values() if link.id not in shown]


def _why(error: ChatRefused | ChatUnavailable) -> str:
    if isinstance(error, ChatRefused):
        return f"Slack refused: {error.reason}."
    return "Slack did not answer, so ask again in a minute."


def _note(text: str) -> Item:
    """A note that both the model and the asker are shown."""
    return Item("note", f"[{text}]", remarks=(text,))
