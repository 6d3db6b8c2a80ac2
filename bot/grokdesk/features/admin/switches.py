"""The manifest's actions and tools, as admins see and switch them."""

from dataclasses import dataclass
from typing import Literal

from grokdesk.agent.access import Access
from grokdesk.config import Manifest, ManifestFile
from grokdesk.config.manifest import SearchRule
from grokdesk.declare import Catalog
from grokdesk.errors import SetupError
from grokdesk.policy import approval_mode
from grokdesk.records import Approval
from grokdesk.slack.markup import escape

APPROVAL_WORDS = {
    "none": "runs without asking",
    "requester": "asks the requester",
    "admin": "asks an admin",
}


@dataclass(frozen=True)
class Switch:
    section: Literal["actions", "tools"]
    name: str
    enabled: bool
    purpose: str = ""
    approval: Approval | None = None  # of xAI's tools, only a search can be put on a card

    @property
    def mrkdwn(self) -> str:
        mode = f", {APPROVAL_WORDS[self.approval]}" if self.enabled and self.approval else ""
        purpose = f": {escape(self.purpose)}" if self.purpose else ""
        return f"`{escape(self.name)}` ({'on' if self.enabled else 'off'}{mode}){purpose}"


class Switches:
    def __init__(self, manifest_file: ManifestFile, catalog: Catalog, access: Access) -> None:
        self._file = manifest_file
        self._catalog = catalog
        self._access = access

    def all(self) -> list[Switch]:
        return list_switches(self._file.current, self._catalog)

    async def manifest_problem(self, user: str) -> str:
        """Why the manifest's latest edit was refused, if it was. Only admins are told."""
        problem = self._file.problem
        return problem if problem and await self._access.is_admin(user) else ""

    async def set(self, user: str, name: str, setting: str, value: object) -> str:
        """Change one setting in the manifest. Returns why it could not be done, or ""."""
        if not await self._access.is_admin(user):
            return "Only an admin can do that."
        known = {switch.name.casefold(): switch for switch in self.all()}
        if (switch := known.get(name.casefold())) is None:
            return f"There is no action or tool called {name}. There are: {', '.join(known)}."
        keys = switch.name.split(".") if switch.section == "tools" else [switch.name]
        path = (switch.section, *keys, setting)
        try:
            if self._file.storage:
                await self._file.storage.set(path, value, by=user)
            else:
                self._file.set(path, value, by=user)
        except SetupError as error:
            return str(error)
        return ""


def list_switches(manifest: Manifest, catalog: Catalog) -> list[Switch]:
    actions = [
        Switch(
            "actions",
            name,
            enabled=name in manifest.actions and manifest.actions[name].enabled,
            purpose=action.description.splitlines()[0],
            approval=approval_mode(manifest, action),
        )
        for name, action in sorted(catalog.items())
        if not (action.tool or action.origin_only)
    ]
    tools = [
        Switch(
            "tools",
            name,
            rule.enabled,
            purpose=_override_note(manifest, name),
            approval=rule.approval if isinstance(rule, SearchRule) else None,
        )
        for name, rule in manifest.tools.rules().items()
    ]
    return actions + tools


def _override_note(manifest: Manifest, tool: str) -> str:
    """Say if a channel overrides the switch. The channel is not named, as it may be private."""
    shared = manifest.tools.rules()[tool]
    differs = any(
        own.effective_tools(manifest.tools).rules()[tool] != shared
        for own in manifest.channels.values()
    )
    return "Some channels have their own settings for it." if differs else ""
