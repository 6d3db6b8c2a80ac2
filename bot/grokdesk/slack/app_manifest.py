"""The manifest that creates the Slack app, with only the scopes that the bot needs."""

import json
from typing import Any
from urllib.parse import quote

from grokdesk.config import Manifest
from grokdesk.errors import SetupError
from grokdesk.records import Json
from grokdesk.slack import ask_modal

CONVERSATION_KINDS = ("channels", "groups", "im", "mpim")
SCOPES = (
    "app_mentions:read",
    "assistant:write",
    "chat:write",
    "commands",
    "files:read",
    "im:write",
    "users:read",
    *(f"{kind}:{access}" for kind in CONVERSATION_KINDS for access in ("history", "read")),
)
ACTION_SCOPES = ("chat:write.public", "files:write")
EVENTS = (
    "app_mention",
    "app_home_opened",
    "app_context_changed",  # without it, a direct message does not say what is open beside it
    "agent_session_stopped",
    *(f"message.{kind}" for kind in CONVERSATION_KINDS),
)


def app_manifest(manifest: Manifest, request_url: str | None = None) -> Json:
    """The admin's `slack` section over what the bot needs. Socket Mode unless there is a URL."""
    if request_url is not None and not request_url.startswith(("https://", "http://")):
        raise SetupError("The request URL must look like https://bot.example.com/slack/events.")
    app: Json = _merge(_needed(manifest), manifest.slack, "slack")
    settings = app["settings"]
    settings["socket_mode_enabled"] = request_url is None
    if request_url:
        settings["event_subscriptions"]["request_url"] = request_url
        settings["interactivity"]["request_url"] = request_url
        for command in app["features"]["slash_commands"]:
            command["url"] = request_url
    return app


def create_link(app_manifest: Json) -> str:
    """A link that opens Slack's "create an app" page with this manifest filled in."""
    text = json.dumps(app_manifest, separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(text, safe='')}"


def _needed(manifest: Manifest) -> Json:
    scopes = list(SCOPES)
    # Listed, not just enabled: an admin can switch one on live, but a scope needs a reinstall.
    if manifest.actions:
        scopes += ACTION_SCOPES
    if manifest.names_groups:
        scopes.append("usergroups:read")
    command = {
        "command": "/grok",
        "description": "Ask Grok a question",
        "usage_hint": "a question, or help",
        "should_escape": True,
    }
    shortcut = {
        "name": "Ask about this",
        "type": "message",
        "callback_id": ask_modal.CALLBACK,
        "description": "Ask Grok about this message",
    }
    return {
        "display_information": {"name": "Grok"},
        "features": {
            "agent_view": {"agent_description": "Researches questions and acts for your team."},
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "bot_user": {"display_name": "Grok", "always_online": True},
            "shortcuts": [shortcut],
            "slash_commands": [command],
        },
        "oauth_config": {"scopes": {"bot": sorted(scopes)}},
        "settings": {
            "event_subscriptions": {"bot_events": list(EVENTS)},
            "interactivity": {"is_enabled": True},
        },
    }


def _merge(needed: Any, given: Any, path: str) -> Any:
    """Objects merge and lists grow, so an admin can add to what is needed but not lose it."""
    if needed is not None and type(given) is not type(needed):
        raise SetupError(f"{path} in the manifest has the wrong type for a Slack app manifest.")
    if isinstance(given, dict):
        needed = needed or {}
        return needed | {key: _merge(needed.get(key), given[key], f"{path}.{key}") for key in given}
    if isinstance(given, list) and needed:
        items = {_identity(item): item for item in needed}
        for item in given:
            items[_identity(item)] = _merge(
                items.get(_identity(item), type(needed[0])()), item, path
            )
        return list(items.values())
    return given


def _identity(item: Any) -> str:
    return str(item.get("command") or item.get("callback_id") if isinstance(item, dict) else item)
