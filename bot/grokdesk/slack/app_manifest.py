"""The manifest that creates the Slack app, with only the scopes that the bot needs."""

import json
import re
from typing import Any
from urllib.parse import quote

from grokdesk.config import Manifest
from grokdesk.config.features import feature_requirements
from grokdesk.errors import SetupError
from grokdesk.records import Json
from grokdesk.slack import ask_modal

CONVERSATION_KINDS = ("channels", "groups", "im", "mpim")
SCOPES = (
    "app_mentions:read",
    "chat:write",
    "commands",
    "files:read",
    "im:write",
    "reactions:write",
    "users:read",
    *(f"{kind}:{access}" for kind in CONVERSATION_KINDS for access in ("history", "read")),
)
ACTION_SCOPES = ("chat:write.public", "files:write")
EVENTS = (
    "app_mention",
    "app_home_opened",
    *(f"message.{kind}" for kind in CONVERSATION_KINDS),
)
DIRECTORY_EVENTS = (
    *("team_join", "user_change", "member_joined_channel", "member_left_channel"),
    *(f"channel_{verb}" for verb in ("created", "id_changed", "shared", "unshared")),
    *(
        f"{kind}_{verb}"
        for kind in ("channel", "group")
        for verb in ("archive", "deleted", "left", "rename", "unarchive")
    ),
)
GROUP_EVENTS = ("subteam_created", "subteam_members_changed", "subteam_updated")
# Without the first, a direct message does not say what is open beside it.
AGENT_EVENTS = ("app_context_changed", "agent_session_stopped")
PASTE_INSTEAD = (
    "If the form is empty, open https://api.slack.com/apps, choose Create New App > "
    "From a manifest, and paste"
)


def app_manifest(manifest: Manifest, request_url: str | None = None) -> Json:
    """Merge the `slack` section over what the bot needs. With no URL, it uses Socket Mode."""
    if request_url is not None:
        check_request_url(request_url)
    app: Json = _merge(_needed(manifest), manifest.slack, "slack")
    if not has_agent_view(manifest):
        del app["features"]["agent_view"]
    settings, commands = app["settings"], app["features"]["slash_commands"]
    if settings.get("token_rotation_enabled"):
        raise SetupError(
            "Remove slack.settings.token_rotation_enabled from the manifest: the bot does not "
            "renew its token, so it would stop after 12 hours, and Slack cannot undo the setting."
        )
    settings["socket_mode_enabled"] = request_url is None
    if request_url:
        settings["event_subscriptions"]["request_url"] = request_url
        settings["interactivity"]["request_url"] = request_url
        for command in commands:
            command["url"] = request_url
    for part in settings["event_subscriptions"], settings["interactivity"], *commands:
        if url := part.get("request_url") or part.get("url"):
            check_request_url(str(url))
    return app


def has_agent_view(manifest: Manifest) -> bool:
    """True unless the manifest sets `slack.features.agent_view` to null or false."""
    features = manifest.slack.get("features")
    return not isinstance(features, dict) or features.get("agent_view", {}) not in (None, False)


def check_request_url(url: str) -> None:
    if not re.fullmatch(r"https://[^\s/?#]+\S*", url):
        raise SetupError(
            "Slack sends people's messages to the request URL, so it must be https, like "
            "https://bot.example.com/slack/events."
        )


def create_link(app_manifest: Json) -> str:
    """A link that opens Slack's "create an app" page with this manifest filled in."""
    text = json.dumps(app_manifest, separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(text, safe='')}"


def _needed(manifest: Manifest) -> Json:
    scopes, events, agent = list(SCOPES), [*EVENTS, *DIRECTORY_EVENTS], {}
    if has_agent_view(manifest):
        scopes.append("assistant:write")
        events += AGENT_EVENTS
        agent = {
            "agent_view": {"agent_description": "Researches questions and acts for your team."}
        }
    # Listed, not just enabled: an admin can switch one on live, but a scope needs a reinstall.
    if manifest.actions:
        scopes += ACTION_SCOPES
    if "create_report" in manifest.actions:
        scopes.append("canvases:write")
    if manifest.may_name_groups:
        scopes.append("usergroups:read")
        events += GROUP_EVENTS
    for each in feature_requirements(manifest):
        scopes += each.scopes
        events += each.events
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
            **agent,
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "bot_user": {"display_name": "Grok", "always_online": True},
            "shortcuts": [shortcut],
            "slash_commands": [command],
        },
        "oauth_config": {"scopes": {"bot": sorted(set(scopes))}},
        "settings": {
            "event_subscriptions": {"bot_events": list(dict.fromkeys(events))},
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
