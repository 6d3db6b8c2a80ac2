"""The workspace's state: people, conversations and what was said in them."""

import asyncio
import itertools
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any, Literal, NamedTuple, TypeVar

from .limits import Refusal
from .message import File, Message, Surface
from .render import Json

T = TypeVar("T")

APP_ID = "AGROKDESK"
OTHER_TEAM_ID = "TOUTSIDE"
BROKEN_STREAM = "Something went wrong."


@dataclass(eq=False)
class User:
    id: str
    name: str
    team: str
    admin: bool = False
    guest: bool = False
    external: bool = False
    tz: str = "UTC"
    is_bot: bool = False
    deleted: bool = False
    teams: tuple[str, ...] = ()  # on Enterprise Grid, their workspaces besides `team`
    org_admin: bool = False
    display_name: str = ""  # if it differs from `name`, which is the handle
    on_change: Callable[["User"], None] | None = field(default=None, repr=False)

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if self.on_change and name != "on_change":
            self.on_change(self)


@dataclass(eq=False)
class Conversation:
    id: str
    name: str
    members: set[str]
    private: bool = False
    shared: bool = False
    archived: bool = False
    partner: str | None = None  # in a direct message, the person's id
    team: str | None = None  # its workspace, if that is not the bot's
    is_group_dm: bool = False  # otherwise treated as a private channel
    by_ts: dict[str, Message] = field(default_factory=dict, repr=False)
    replies: dict[str, list[Message]] = field(default_factory=dict, repr=False)

    @property
    def kind(self) -> Literal["im", "group", "channel"]:
        return "im" if self.partner else "group" if self.private else "channel"

    @property
    def messages(self) -> list[Message]:
        """Every live message, replies included, oldest first."""
        return [message for message in self.by_ts.values() if not message.deleted]

    def thread(self, ts: str) -> list[Message]:
        """A thread's live messages, root first."""
        everything = [self.by_ts.get(ts), *self.replies.get(ts, [])]
        return [message for message in everything if message and not message.deleted]

    def find(self, ts: str) -> Message | None:
        """A message that Slack still shows; a deleted root stays while it has replies."""
        message = self.by_ts.get(ts)
        return message if message and (not message.deleted or self.replies.get(ts)) else None


@dataclass
class Group:
    id: str
    handle: str
    members: set[str]


class Call(NamedTuple):
    method: str
    arguments: Json


class Workspace(ABC):
    def __init__(
        self, *, bot_user_id: str = "UBOT", bot_id: str = "BBOT", team_id: str = "TTEAM"
    ) -> None:
        self.url = ""  # known once the server listens
        # Random, since the playground's bot has real powers and any local user can try the port.
        self.bot_token = f"xoxb-{token_hex(16)}"
        self.app_token = f"xapp-{token_hex(16)}"
        self.ticket = token_hex(16)  # in each address that takes no token
        self.team_id = team_id
        self.enterprise_id: str | None = None  # set it to be on Enterprise Grid
        self.org_teams: list[str] | None = None  # the workspaces of an organisation-wide install
        self.bot_id = bot_id
        self.bot = User(bot_user_id, "grok", team_id, is_bot=True)
        self.scopes: set[str] | None = None  # None grants them all
        self.is_free = False  # on Slack's free plan, a canvas must be a channel's tab
        self.page_size = 200
        self.failing_limit: int | None = None  # a list that is asked for more than this times out
        self.changed_users: set[User] = set()  # since the app was last told
        self.newest_replies_first = False  # reports differ on which page of a thread comes first
        self.refuses_block: Callable[[Json], bool] = lambda block: False  # beyond the known limits
        self.users = {self.bot.id: self.bot}
        self.conversations: dict[str, Conversation] = {}
        self.groups: dict[str, Group] = {}
        self.whispers: defaultdict[str, list[Message]] = defaultdict(list)
        self.homes: dict[str, Surface] = {}
        self.modals: dict[str, Json] = {}  # the view that each person has open
        self.triggers: dict[str, tuple[str, float]] = {}  # whose each is, and since when
        self.statuses: dict[tuple[str, str], str] = {}
        self.titles: dict[tuple[str, str], str] = {}  # by channel and thread, as are the statuses
        self.open_streams: dict[str, Message] = {}
        self.uploads: dict[str, File] = {}  # begun, and not yet completed
        self.files: dict[str, File] = {}
        self.socket_keys: set[str] = set()  # of the socket URLs that have not been tried
        self.calls: list[Call] = []
        self._dms: dict[str, Conversation] = {}
        self._serial = itertools.count(1)
        self._microseconds = 0
        self._change = asyncio.Event()

    @abstractmethod
    def echo(self, conversation: Conversation, event: Json) -> None:
        """Tell the bot of something that it did itself, without waiting."""

    def screen(self, blocks: Iterable[Json]) -> None:
        if any(map(self.refuses_block, blocks)):
            raise Refusal("invalid_blocks")

    def new_id(self, prefix: str) -> str:
        return f"{prefix}{next(self._serial):010d}"

    def new_ts(self) -> str:
        self._microseconds = max(self._microseconds + 1, time.time_ns() // 1000)
        return "{}.{:06d}".format(*divmod(self._microseconds, 1_000_000))

    def add_user(
        self,
        name: str,
        *,
        id: str | None = None,
        admin: bool = False,
        guest: bool = False,
        external: bool = False,
        tz: str = "UTC",
        display_name: str = "",
    ) -> User:
        team = OTHER_TEAM_ID if external else self.team_id
        user = User(id or self.new_id("U"), name, team, admin, guest, external, tz)
        user.display_name = display_name
        user.on_change = self.changed_users.add
        self.users[user.id] = user
        return user

    def add_channel(
        self,
        name: str,
        *,
        id: str | None = None,
        members: Iterable[User | str] = (),
        private: bool = False,
        shared: bool = False,
        has_bot: bool = True,
    ) -> Conversation:
        ids = _ids(members) | ({self.bot.id} if has_bot else set())
        channel = Conversation(id or self.new_id("C"), name, ids, private, shared)
        self.conversations[channel.id] = channel
        return channel

    def dm(self, user: User, *, id: str | None = None) -> Conversation:
        """The direct message between a person and the bot, opened on first use."""
        if user.id not in self._dms or (id and id not in self.conversations):
            members = {user.id, self.bot.id}
            dm = Conversation(id or self.new_id("D"), user.name, members, True, partner=user.id)
            self._dms[user.id] = self.conversations[dm.id] = dm
        return self.conversations[id] if id else self._dms[user.id]

    def add_group(self, handle: str, members: Iterable[User | str]) -> Group:
        group = Group(self.new_id("S"), handle, _ids(members))
        self.groups[group.id] = group
        return group

    def add_message(
        self,
        user: User,
        conversation: Conversation,
        text: str = "",
        *,
        ts: str | None = None,
        **fields: Any,
    ) -> Message:
        """Put a message in the history, or among a person's whispers. No event is sent."""
        message = Message(
            ts=ts or self.new_ts(),
            conversation=conversation.id,
            user=user.id,
            is_bot=user is self.bot,
            raw_text=text,
            **fields,
        )
        message.extra.setdefault("team", self.team_id)
        if user is self.bot:
            message.extra |= {"bot_id": self.bot_id, "app_id": APP_ID}
        if conversation.shared:
            message.extra |= {"user_team": user.team, "source_team": user.team}
        if message.seen_only_by:
            # In a thread without replies, Slack takes it and shows it to nobody.
            if not message.thread or conversation.replies.get(message.thread):
                self.whispers[message.seen_only_by].append(message)
        else:
            conversation.by_ts[message.ts] = message
            if message.thread:
                conversation.replies.setdefault(message.thread, []).append(message)
        self.changed()
        return message

    def remove_message(self, message: Message) -> None:
        if message.deleted:
            raise ValueError(f"{message!r} is already deleted")
        message.deleted = True
        self.close_stream(message)
        if message.seen_only_by:
            self.whispers[message.seen_only_by].remove(message)
        elif message.thread:
            self.conversations[message.conversation].replies[message.thread].remove(message)

    def close_stream(self, message: Message, error: str = "message_not_in_streaming_state") -> None:
        if self.open_streams.pop(message.ts, None):
            message.close_stream(error)
        self.changed()

    def expire_streams(self) -> None:
        """Break every open stream, as Slack does about five minutes after it starts."""
        for message in list(self.open_streams.values()):
            message.blocks = [{"type": "markdown", "text": BROKEN_STREAM}]
            self.close_stream(message)

    def status(self, conversation: Conversation, thread: str) -> str:
        return self.statuses.get((conversation.id, thread), "active")

    def changed(self) -> None:
        self._change.set()
        self._change.clear()

    async def until(self, predicate: Callable[[], T | None], timeout: float = 10) -> T:  # noqa: ASYNC109
        """Wait until the predicate gives something truthy, and return that."""
        try:
            async with asyncio.timeout(timeout):
                while not (value := predicate()):
                    await self._change.wait()
                return value
        except TimeoutError:
            raise AssertionError(f"Still waiting after {timeout} s.\n{self.dump()}") from None

    def dump(self) -> str:
        """The latest of everything, for a failure's message."""
        places = {f"#{c.name} ({c.id})": c.messages for c in self.conversations.values()}
        places |= {f"Only for {user}": whispers for user, whispers in self.whispers.items()}
        lines = []
        for place, messages in places.items():
            lines += [place, *(f"  {message!r}" for message in messages[-20:])]
        lines += [f"Home of {user}: {home!r}" for user, home in self.homes.items()]
        lines.append("Last calls: " + ", ".join(call.method for call in self.calls[-20:]))
        return "\n".join(lines)


def _ids(members: Iterable[User | str]) -> set[str]:
    return {member if isinstance(member, str) else member.id for member in members}
