"""What happens in the bot's conversations, as features hear of it.

Listeners are awaited before Slack is acknowledged, so they must be quick. If one raises, Slack
sends the event again: any event may come twice, late or out of order.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from grokdesk.records import Json


@dataclass(frozen=True)
class ChannelEvent:
    channel: str
    at: float  # by Slack's clock


@dataclass(frozen=True)
class MessageEvent(ChannelEvent):
    """About a message from anyone: a person, an app, Slack or the bot itself."""

    message: Json  # as Slack sent it, not redacted. `markup.content` gives all that it shows
    is_direct: bool  # in a direct or group direct message
    is_shared: bool  # with another organisation


@dataclass(frozen=True)
class MessagePosted(MessageEvent):
    pass


@dataclass(frozen=True)
class MessageChanged(MessageEvent):
    """An edit, or a change that Slack made, such as a link's preview."""

    previous: Json


@dataclass(frozen=True)
class MessageDeleted(MessageEvent):
    """`message` is what it was. Only its `ts` is sure to be there."""


@dataclass(frozen=True)
class ReactionAdded(ChannelEvent):
    """To a message. Slack says neither what the message holds nor which thread it is in."""

    ts: str
    author: str  # of the message, if Slack says
    user: str
    emoji: str  # with its skin tone, as in "wave::skin-tone-2"
    is_shared: bool


@dataclass(frozen=True)
class BotJoined(ChannelEvent):
    pass


@dataclass(frozen=True)
class BotLeft(ChannelEvent):
    """It left or was removed, or the channel was deleted."""


@dataclass(frozen=True)
class ChannelDeleted(BotLeft):
    pass


@dataclass(frozen=True)
class ChannelChanged(ChannelEvent):
    """Its name, id or privacy has changed."""


ChannelListener = Callable[[ChannelEvent], Awaitable[None]]

PRIVACY_NOTICES = ("channel_convert_to_private", "channel_convert_to_public")


def channel_event(body: Json, bot_user: str) -> ChannelEvent | None:
    """Read a delivery from the Events API. None if it is of no kind above."""
    event = body["event"]
    at = float(event.get("event_ts") or event.get("ts") or body.get("event_time", 0))
    match event:
        case {"type": "message", "channel": channel} if event.get("subtype") in PRIVACY_NOTICES:
            return ChannelChanged(channel, at)
        case {"type": "message", "channel": _}:
            return _message_event(event, at, is_shared=bool(body.get("is_ext_shared_channel")))
        case {"type": "reaction_added", "item": {"type": "message", "channel": channel, "ts": ts}}:
            author, shared = event.get("item_user", ""), bool(body.get("is_ext_shared_channel"))
            return ReactionAdded(channel, at, ts, author, event["user"], event["reaction"], shared)
        case {"type": "member_joined_channel", "channel": channel} if event["user"] == bot_user:
            return BotJoined(channel, at)
        case {"type": "member_left_channel", "channel": channel} if event["user"] == bot_user:
            return BotLeft(channel, at)
        case {"type": "channel_left" | "group_left"}:
            return BotLeft(event["channel"], at)
        case {"type": "channel_deleted" | "group_deleted"}:
            return ChannelDeleted(event["channel"], at)
        case {"type": "channel_rename" | "group_rename", "channel": {"id": channel}}:
            return ChannelChanged(channel, at)
        case {"type": "channel_id_changed", "old_channel_id": channel}:
            return ChannelChanged(channel, at)
    return None


def _message_event(event: Json, at: float, *, is_shared: bool) -> MessageEvent | None:
    channel, previous = event["channel"], event.get("previous_message") or {}
    is_direct = event.get("channel_type") in ("im", "mpim", "app_home")
    match event:
        case {"deleted_ts": ts} | {"message": {"subtype": "tombstone", "ts": ts}}:
            return MessageDeleted(channel, at, previous | {"ts": ts}, is_direct, is_shared)
        case {"subtype": "message_changed", "message": message}:
            return MessageChanged(channel, at, message, is_direct, is_shared, previous)
        case {"ts": _} if not event.get("hidden"):
            return MessagePosted(channel, at, event, is_direct, is_shared)
    return None
