"""Who, and where."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

HIDDEN = "~"  # begins the name of a conversation that has no thread in the chat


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

    def __str__(self) -> str:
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
