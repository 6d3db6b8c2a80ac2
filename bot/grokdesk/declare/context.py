"""What an action is given: its options, its context, and what it can ask the bot to do."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

from pydantic import BaseModel, ConfigDict, Field

from grokdesk.records import Attachment, Channel, Excerpt, Figure, Person


class Options(BaseModel):
    """A base for `@action(options=...)`. An unknown key is an error."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True
    )


class Audience(Options):
    """Who may use something, and where. Absent means no limit; empty means nobody."""

    channels: list[str] | None = Field(
        default=None, description="Only in these channels, by id or name."
    )
    users: list[str] | None = Field(
        default=None, description="Only for these people, by id, name or user group."
    )


def parse_options(model: type[BaseModel] | None, written: Mapping[str, Any]) -> Any:
    """Validate an action's options strictly. With no model, return them unchanged."""
    return model.model_validate_json(json.dumps(written), strict=True) if model else written


class Workspace(Protocol):
    """What the bot can do for an action: with the requester's rights, and once for each call."""

    async def post(self, channel: Channel | str, markdown: str) -> None:
        """Post to a channel or to a linked thread, naming the requester."""

    async def read_channel(self, channel: str | None, since: datetime, until: datetime) -> Excerpt:
        """Read a channel (this one if None) or a linked thread, and mark this thread private."""

    async def upload(self, filename: str, content: bytes, alt_text: str = "") -> None:
        """Upload a file to the thread. `alt_text` describes a picture, in 1,000 characters."""

    async def show_chart(self, figure: Figure, draw: Callable[[], Awaitable[bytes]]) -> None:
        """Show a chart as Slack's own block or, failing that, as the PNG that `draw` gives."""

    async def share_canvas(self, title: str, markdown: str) -> str:
        """Make a canvas that only this conversation can read. Return why not, or "" if made."""

    async def save_report(self, title: str, content: str, tags: Sequence[str]) -> None:
        """Keep a report, for `/grok reports` to find."""

    async def disarm_links(self, markdown: str) -> str:
        """After internal data, turn each link that the model made up into plain text."""

    @property
    def redact(self) -> Callable[[str], str]:
        """Mask the bot's secrets. Call it before encoding text or sending it elsewhere."""


class Memory(Protocol):
    """Claims on keys, which outlive a restart. Of two calls that race, one gets the key."""

    async def claim(self, key: str, seconds: float) -> bool:
        """Hold a key for `seconds` from now. False if another call holds it."""

    async def release(self, key: str) -> None:
        """Give up this call's claim."""


@dataclass(frozen=True)
class Offer:
    """What is known when an action is offered to the model, before it is called."""

    requester: Person
    options: Any  # its `options` in the manifest: a mapping, or the model that it declares
    folder: Path  # the manifest's
    admits: Callable[[Audience], bool]  # whether the requester, in this channel, belongs


@dataclass(frozen=True)
class Context(Offer):
    """The first parameter of an action that wants it. The model never sees it."""

    thread_link: str
    idempotency_key: str  # the same if this call is run again after a crash
    workspace: Workspace
    memory: Memory
    private: bool  # the thread holds internal data
    approved: bool  # someone approved this call on a card
    receipt: list[str] = field(default_factory=list)  # lines to show under the answer
    sources: list[str] = field(default_factory=list)  # URLs to list among the answer's sources
    attachments: list[Attachment] = field(default_factory=list)  # pictures and PDFs for the model
    done: list[str] = field(default_factory=list)  # what it did, such as "Posted in #team"
