"""People, conversations and files, which the other records refer to."""

import re
from dataclasses import dataclass, field
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

HIDDEN = "~"  # the prefix of a conversation that has no thread in Slack

Json = dict[str, Any]


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    handle: str = ""
    time_zone: str = "UTC"
    team: str = ""
    is_admin: bool = False
    is_guest: bool = False  # a guest account, or someone from another organisation
    is_active: bool = True
    groups: frozenset[str] = frozenset()  # the ids and handles of their user groups
    full_name: str = ""
    is_outsider: bool = False  # from another organisation
    is_bot: bool = False

    @property
    def zone(self) -> ZoneInfo:
        try:
            return ZoneInfo(self.time_zone)
        except (ZoneInfoNotFoundError, ValueError):
            return ZoneInfo("UTC")


@dataclass(frozen=True)
class Channel:
    id: str
    name: str = ""
    is_private: bool = False
    is_dm: bool = False
    is_shared: bool = False  # with another organisation
    is_archived: bool = False
    has_bot: bool = True
    thread: str = ""  # as a destination: the thread in it that a link named
    is_person: bool = False  # as a destination: a colleague, whose id and name it has

    def __str__(self) -> str:
        if self.is_person:
            return self.name
        name = f"#{self.name}" if self.name else "a direct message"
        return f"a thread in {name}" if self.thread else name


@dataclass(frozen=True)
class ThreadRef:
    """A thread or, without one, the top level of a channel."""

    channel: str
    thread: str = ""

    def __str__(self) -> str:
        return f"{self.channel}:{self.thread}"

    @property
    def is_hidden(self) -> bool:
        return self.thread.startswith(HIDDEN)

    @classmethod
    def parse(cls, text: str) -> "ThreadRef":
        return cls(*text.split(":"))


@dataclass(frozen=True)
class Attachment:
    """An image or a PDF, sent to the model as it is."""

    name: str
    media_type: str
    data: str = field(repr=False)  # base64

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can carry and UTF-8 cannot, with U+FFFD."""
    return re.sub(r"[\ud800-\udfff]", "\ufffd", text)


class TextBuffer:
    """Collects streamed text. A list of its pieces would take ten times the memory."""

    def __init__(self) -> None:
        self._data = bytearray()

    def __bool__(self) -> bool:
        return bool(self._data)

    def __str__(self) -> str:
        return self._data.decode(errors="surrogatepass")

    def write(self, text: str) -> None:
        self._data += text.encode(errors="surrogatepass")
