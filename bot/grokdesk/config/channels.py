"""A channel's own settings, and how they combine with the shared ones."""

import json
import re

from pydantic import Field, ValidationError

from grokdesk.config.changes import merged
from grokdesk.config.rules import Name, Section, Tools
from grokdesk.records import Channel, Json

# An id is never compared with names: anyone could name a channel, or themselves, after it.
SLACK_ID = re.compile(r"[CDGSUW][A-Z0-9]+")


class ChannelSettings(Section):
    """What differs in one channel."""

    instructions: str = ""
    """Added after the shared instructions."""
    model: Name | None = None
    """The xAI model, in place of `model.name`."""
    tools: dict[str, Json] = Field(default_factory=dict, repr=False)
    """Shaped like the shared `tools`. Each key given here replaces the shared one."""
    follow_ups: bool = False
    """Answer replies in the bot's threads without a mention."""

    def tools_over(self, shared: Tools) -> Tools:
        if not self.tools:
            return shared
        own = merged(shared.model_dump(mode="json"), self.tools)
        for label, server in shared.mcp.items():
            changes = self.tools.get("mcp", {}).get(label)
            # A credential is for one address.
            if isinstance(changes, dict) and own["mcp"][label]["server_url"] != server.server_url:
                own["mcp"][label]["authorization"] = changes.get("authorization")
        try:
            return Tools.model_validate_json(json.dumps(own), strict=True)
        except ValidationError as error:
            fault = error.errors()[0]
            path = ".".join(map(str, ("tools", *fault["loc"])))
            raise ValueError(f"{path}: {fault['msg'].removeprefix('Value error, ')}") from None


def names_channel(entry: str, channel: Channel) -> bool:
    if SLACK_ID.fullmatch(entry):
        return entry == channel.id
    return entry.removeprefix("#").casefold() == (channel.name or None)
