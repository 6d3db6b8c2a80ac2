"""Modals: opened with a fresh trigger, and open until they are submitted."""

import json
import time

from . import inputs, limits
from .limits import Refusal, required
from .render import Json
from .workspace import Workspace

TRIGGER_SECONDS = 3
VIEW_BYTES = 250_000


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
    if len(json.dumps(view)) > VIEW_BYTES:
        raise Refusal("view_too_large")
    if any(len(view[name]["text"]) > 24 for name in ("submit", "close") if name in view):
        raise Refusal("invalid_arguments", "a modal's buttons take 24 characters")
    for block in (each for each in view["blocks"] if each["type"] == "input"):
        required(view, "submit")
        try:
            inputs.check_input(block)
        except (KeyError, TypeError) as error:
            raise Refusal("invalid_arguments", f"malformed input: {error!r}") from error
    slack.modals[user] = view | {"id": slack.new_id("V"), "team_id": slack.team_id}
    slack.changed()
    return {"view": slack.modals[user]}
