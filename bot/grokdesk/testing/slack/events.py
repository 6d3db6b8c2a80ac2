"""The payloads that Slack sends to an app."""

import time

from .message import Message
from .render import Json
from .workspace import APP_ID, Conversation, User, Workspace


def callback(slack: Workspace, event: Json, conversation: Conversation) -> Json:
    """The Events API's wrapping of an event."""
    event = {"channel": conversation.id, "event_ts": event.get("ts") or slack.new_ts()} | event
    if event["type"] == "message":
        event = {"channel_type": conversation.kind} | event
    return workspace_callback(slack, event) | {"is_ext_shared_channel": conversation.shared}


def workspace_callback(slack: Workspace, event: Json) -> Json:
    """The wrapping of an event that happens in no conversation."""
    installation = {
        "enterprise_id": None,
        "team_id": slack.team_id,
        "user_id": slack.bot.id,
        "is_bot": True,
        "is_enterprise_install": False,
    }
    return {
        "type": "event_callback",
        "team_id": slack.team_id,
        "api_app_id": APP_ID,
        "event": event,
        "event_id": slack.new_id("Ev"),
        "event_time": int(time.time()),
        "authorizations": [installation],
    }


def message_changed(slack: Workspace, message: Message, previous: Json) -> Json:
    return _hidden(slack, "message_changed", previous) | {"message": message.to_json()}


def delete(slack: Workspace, message: Message) -> Json:
    """Delete a message, and give the event that says so."""
    previous = message.to_json()
    slack.remove_message(message)
    if slack.conversations[message.conversation].find(message.ts):
        return message_changed(slack, message, previous)
    return _hidden(slack, "message_deleted", previous) | {"deleted_ts": message.ts}


def _hidden(slack: Workspace, subtype: str, previous: Json) -> Json:
    return {
        "type": "message",
        "subtype": subtype,
        "hidden": True,
        "ts": slack.new_ts(),
        "previous_message": previous,
    }


def command(slack: Workspace, user: User, conversation: Conversation, text: str) -> Json:
    return {
        "command": "/grok",
        "text": text,
        "team_id": slack.team_id,
        "team_domain": "example",
        "channel_id": conversation.id,
        "channel_name": "directmessage" if conversation.partner else conversation.name,
        "user_id": user.id,
        "user_name": user.name,
        "api_app_id": APP_ID,
        "is_enterprise_install": "false",
        "trigger_id": slack.new_id("trigger."),
    }


def block_actions(slack: Workspace, user: User, element: Json, selected: str | None = None) -> Json:
    """The part of an interaction that is the same on a message and on a home tab."""
    kept = ("type", "action_id", "block_id", "text", "value", "style")
    action = {name: element[name] for name in kept if name in element}
    if selected is not None:
        options = {option["value"]: option for option in element["options"]}
        action["selected_option"] = options[selected]
    return {
        "type": "block_actions",
        "user": {"id": user.id, "username": user.name, "name": user.name, "team_id": user.team},
        "team": {"id": slack.team_id, "domain": "example"},
        "enterprise": None,
        "is_enterprise_install": False,
        "api_app_id": APP_ID,
        "trigger_id": _trigger(slack, user),
        "state": {"values": {}},
        "actions": [action | {"action_ts": slack.new_ts()}],
    }


def _trigger(slack: Workspace, user: User) -> str:
    trigger = slack.new_id("trigger.")
    slack.triggers[trigger] = (user.id, time.monotonic())
    return trigger


def interaction(slack: Workspace, user: User, kind: str) -> Json:
    """What a shortcut and a modal's submission have in common."""
    return {
        "type": kind,
        "user": {"id": user.id, "username": user.name, "name": user.name, "team_id": user.team},
        "team": {"id": slack.team_id, "domain": "example"},
        "enterprise": None,
        "is_enterprise_install": False,
        "trigger_id": _trigger(slack, user),
    }


def clicked_message(message: Message, conversation: Conversation) -> Json:
    ephemeral = message.seen_only_by is not None
    container = {
        "type": "message",
        "message_ts": message.ts,
        "channel_id": conversation.id,
        "is_ephemeral": ephemeral,
    }
    if message.thread:
        container["thread_ts"] = message.thread
    where = {"container": container, "channel": {"id": conversation.id, "name": conversation.name}}
    return where if ephemeral else where | {"message": message.to_json(with_metadata=True)}
