"""Fetching messages, and choosing those that fit."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from grokdesk.records import Json, ThreadRef
from grokdesk.slack.api import SlackApi
from grokdesk.slack.reading.content import content, files, unfurled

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
        """The scopes of forgetting that cover it."""
        return f"{self.author}/", f"/{self.place}", f"{self.author}/{self.place}"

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
    """The longest ending of the list that fits in this many characters."""
    for number, message in reversed(list(enumerate(messages))):
        if (room := room - len(message.markup) - overhead) < 0:
            return messages[number + 1 :]
    return messages


def root_and_newest(messages: list[Message], room: int) -> list[Message]:
    if not (messages and messages[0].is_root):
        return newest(messages, room)
    root, *replies = messages
    return [root, *newest(replies, room - len(root.markup))]
