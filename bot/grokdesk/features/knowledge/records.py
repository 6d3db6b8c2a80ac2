"""What goes into the index, and what a search asks and finds."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Message:
    channel: str
    ts: str
    thread: str  # the ts of its thread's first message. At the top level, "" or its own
    user: str  # a Slack id, or ""
    author: str  # a name
    text: str  # plain, with names for ids
    edited_at: float = 0  # Slack's `edited.ts`

    @property
    def id(self) -> str:
        return f"{self.channel}:{self.ts}"


@dataclass(frozen=True)
class Passage:
    heading: str
    text: str


@dataclass(frozen=True)
class Channel:
    id: str
    name: str
    is_private: bool
    messages: int = 0


@dataclass(frozen=True)
class Document:
    source: str
    path: str
    title: str
    modified: float
    fingerprint: str
    problem: str = ""  # why it could not be read


@dataclass(frozen=True)
class Counts:
    channels: int
    messages: int
    documents: int
    passages: int


@dataclass(frozen=True)
class Query:
    """For each collection, None means all, and an empty one means none."""

    text: str
    channels: Collection[str] | None = None  # ids
    sources: Collection[str] | None = None
    users: Collection[str] | None = None  # ids. No document has one
    since: float | None = None
    until: float | None = None  # exclusive
    limit: int = 10


@dataclass(frozen=True, kw_only=True)
class Hit:
    """A message, which has a channel and a ts, or a file, which has a source and a path."""

    id: str  # CHANNEL:ts or source/path
    text: str
    score: float = 0
    channel: str = ""
    ts: str = ""
    thread: str = ""  # "" unless it is a reply
    user: str = ""
    author: str = ""
    source: str = ""
    path: str = ""
    title: str = ""
    heading: str = ""
    at: float = 0  # when it was posted, or the file was last changed
    confirmed_at: float = 0  # when Slack last showed it like this
    entry: int = 0  # its row in `knowledge_entries`; for a file, that of its best passage
