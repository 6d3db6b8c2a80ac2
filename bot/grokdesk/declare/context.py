"""What an action is told, and what it can ask the bot to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from grokdesk.records import Channel, Person


class Workspace(Protocol):
    """The bot's own effects. Each is done as the requester may, and once for a call."""

    async def post(self, channel: Channel | str, markdown: str) -> None:
        """Post to a channel, naming the requester."""

    async def upload(self, filename: str, content: bytes) -> None:
        """Upload a file to the thread."""

    async def save_report(self, title: str, content: str, tags: Sequence[str]) -> None:
        """Keep a report, for `/grok reports` to find."""


@dataclass(frozen=True)
class Context:
    """The first parameter of an action that wants it. The model never sees it."""

    requester: Person
    thread_link: str
    options: Mapping[str, Any]  # the action's `options` in the manifest
    idempotency_key: str  # the same if this call is run again after a crash
    workspace: Workspace
    receipt: list[str] = field(default_factory=list)  # lines to show under the answer
