"""The manifest's actions and tools, as admins see and switch them."""

from dataclasses import dataclass
from typing import Literal

from grokdesk.config import Manifest
from grokdesk.config.manifest import SearchRule
from grokdesk.errors import SetupError
from grokdesk.policy import approval_mode
from grokdesk.records import Approval
from grokdesk.services import Services


@dataclass(frozen=True)
class Switch:
    section: Literal["actions", "tools"]
    name: str
    enabled: bool
    purpose: str = ""
    approval: Approval | None = None  # of xAI's tools, only a search can be put on a card


def switches(services: Services) -> list[Switch]:
    manifest = services.manifest
    actions = [
        Switch(
            "actions",
            name,
            enabled=name in manifest.actions and manifest.actions[name].enabled,
            purpose=action.description.splitlines()[0],
            approval=approval_mode(manifest, action),
        )
        for name, action in sorted(services.actions.items())
        if not (action.tool or action.origin_only)
    ]
    tools = [
        Switch(
            "tools",
            name,
            rule.enabled,
            purpose=_exceptions(manifest, name),
            approval=rule.approval if isinstance(rule, SearchRule) else None,
        )
        for name, rule in manifest.tools.rules().items()
    ]
    return actions + tools


def _exceptions(manifest: Manifest, tool: str) -> str:
    """A channel's own value outlasts the switch. It is not named, as it may be private."""
    shared = manifest.tools.rules()[tool]
    differs = any(
        own.effective_tools(manifest.tools).rules()[tool] != shared
        for own in manifest.channels.values()
    )
    return "Some channels have their own settings for it." if differs else ""


async def set_switch(services: Services, user: str, name: str, setting: str, value: object) -> str:
    """Change one setting in the manifest. If that cannot be done, say why."""
    if not await services.is_admin(user):
        return "Only an admin can do that."
    known = {switch.name.casefold(): switch for switch in switches(services)}
    if (switch := known.get(name.casefold())) is None:
        return f"There is no action or tool called {name}. There are: {', '.join(known)}."
    keys = switch.name.split(".") if switch.section == "tools" else [switch.name]
    file, path = services.manifest_file, (switch.section, *keys, setting)
    try:
        if file.storage:
            await file.storage.set(path, value, by=user)
        else:
            file.set(path, value, by=user)
    except SetupError as error:
        return str(error)
    return ""
