"""Modals: opened with a fresh trigger, and open until they are submitted."""

import time

from . import limits
from .limits import Refusal, required
from .render import Json
from .workspace import Workspace

TRIGGER_SECONDS = 3


def open_view(slack: Workspace, arguments: Json) -> Json:
    view = required(arguments, "view")
    if (trigger := slack.triggers.pop(required(arguments, "trigger_id"), None)) is None:
        raise Refusal("invalid_trigger_id")
    user, issued_at = trigger
    if time.monotonic() - issued_at > TRIGGER_SECONDS:
        raise Refusal("expired_trigger_id")
    if view.get("type") != "modal" or not 0 < len(view.get("title", {}).get("text", "")) <= 24:
        raise Refusal("invalid_arguments", "a modal needs a title of up to 24 characters")
    if len(view.get("private_metadata", "")) > 3000:
        raise Refusal("invalid_arguments", "private_metadata takes 3000 characters")
    limits.check_blocks(view["blocks"], limits.VIEW_BLOCKS)
    slack.modals[user] = view | {"id": slack.new_id("V"), "team_id": slack.team_id}
    slack.changed()
    return {"view": slack.modals[user]}
