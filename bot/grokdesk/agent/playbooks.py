"""How unattended work that names a playbook gets it from the playbooks feature."""

from dataclasses import dataclass
from typing import Protocol

from grokdesk.errors import Refused
from grokdesk.policy import PolicyContext
from grokdesk.records import Item

OPEN_PLAYBOOK = "open_playbook"  # an action only while some playbook is switched on


class PlaybookSource(Protocol):
    async def open(self, name: str, context: PolicyContext) -> Item: ...


@dataclass
class Playbooks:
    source: PlaybookSource | None = None  # set by the feature as it starts

    async def open(self, name: str, context: PolicyContext) -> Item:
        """The item to put before a task. Raises Refused, in words for people, if it is closed."""
        if self.source is None:
            raise Refused(f"There is no playbook called {name}.")
        return await self.source.open(name, context)

    async def refusal(self, name: str, context: PolicyContext) -> str:
        """Why this person may not use the playbook here, or "" if they may."""
        try:
            await self.open(name, context)
        except Refused as refusal:
            return str(refusal)
        return ""
