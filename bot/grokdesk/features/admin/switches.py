"""The manifest's actions and tools, as admins see and switch them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from grokdesk.agent.access import Access
from grokdesk.config import Manifest, ManifestFile
from grokdesk.config.manifest import SLACK_ID, USER_ID, SearchRule
from grokdesk.declare import Catalog
from grokdesk.declare.wording import first_sentence
from grokdesk.errors import SetupError
from grokdesk.policy import approval_from, approval_mode
from grokdesk.records import Approval, Approvers
from grokdesk.slack.blocks import action_title
from grokdesk.slack.markup import escape

MAX_SERVER_TOOLS = 20  # past this many in all, a list has one line for each server
MAX_LISTED = 100
APPROVAL_WORDS: dict[Approval, str] = {
    "none": "runs without asking",
    "requester": "asks the requester",
    "admin": "asks an admin",
}
MEMBERS_WORDS: dict[Approval, str] = APPROVAL_WORDS | {"requester": "asks you first"}
# Worded as an action's description is, since both stand in one list.
TOOL_ABILITIES = {
    "web_search": "Search the web",
    "x_search": "Search X",
    "code_execution": "Run code to work things out",
    "collections_search": "Search the team's documents",
}


@dataclass(frozen=True)
class Switch:
    section: Literal["actions", "tools"]
    name: str
    enabled: bool
    purpose: str = ""
    approval: Approval | None = None  # of xAI's tools, only a search can be put on a card
    by_rules: tuple[Approval, ...] = ()  # what its approval rules ask for
    server: str = ""  # the label of its MCP server
    always_asks: bool = False  # no setting lets it run without a card

    @property
    def has_menu(self) -> bool:
        """Whether one choice from the menu can say all there is to say of its approval."""
        return self.approval in APPROVAL_WORDS and not self.by_rules

    @property
    def mrkdwn(self) -> str:
        state = "on" if self.enabled else "off"
        if self.enabled and self.approval:
            state += f", {self._who_is_asked(APPROVAL_WORDS)}"
        purpose = f": {escape(self.purpose)}" if self.purpose else ""
        return f"`{escape(self.name)}` ({state}){purpose}"

    @property
    def in_words(self) -> str:
        """For those who cannot switch it, and so have no use for its name."""
        if self.section == "actions":
            ability = self.purpose or action_title(self.name)
        else:
            server = action_title(self.name.removeprefix("mcp."))
            ability = TOOL_ABILITIES.get(self.name, f"Use {server}")
        asks = self._who_is_asked(MEMBERS_WORDS)
        is_free = asks in ("", APPROVAL_WORDS["none"])
        return escape(ability) + ("" if is_free else f" ({asks})")

    def _who_is_asked(self, words: dict[Approval, str]) -> str:
        if not self.approval:
            return ""
        usual, *others = dict.fromkeys(_in_words(a, words) for a in (self.approval, *self.by_rules))
        return f"{usual}; depending on the details, it {', or '.join(others)}" if others else usual


def _in_words(approval: Approval, words: dict[Approval, str]) -> str:
    if not isinstance(approval, Approvers):
        return words[approval]
    return f"asks {' or '.join(map(_mention, approval.by))}"


def _mention(entry: str) -> str:
    if SLACK_ID.fullmatch(entry):
        return f"<@{entry}>" if USER_ID.fullmatch(entry) else f"<!subteam^{entry}>"
    return escape(f"@{entry.removeprefix('@')}")


class Switches:
    def __init__(self, manifest_file: ManifestFile, catalog: Catalog, access: Access) -> None:
        self._file = manifest_file
        self._catalog = catalog
        self._access = access

    def all(self) -> list[Switch]:
        return list_switches(self._file.current, self._catalog)

    async def may_switch(self, user: str) -> bool:
        return await self._access.is_admin(user)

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
            some = list(known)
            if len(some) > MAX_LISTED:
                some = [*get_close_matches(name.casefold(), some, n=5, cutoff=0), "and others"]
            return f"There is no action or tool called {name}. There are: {', '.join(some)}."
        if setting == "approval" and switch.approval and not switch.has_menu:  # from an old tab
            return "Its approvers are set in the settings file, so change them there."
        keys = switch.name.split(".") if switch.section == "tools" else [switch.name]
        path: tuple[str, ...] = (switch.section, *keys, setting)
        if switch.section == "actions" and switch.name not in self._file.current.actions:
            path, value = path[:-1], {"enabled": switch.enabled, setting: value}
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
            enabled=bool((own := manifest.rule_for(name, action.server)) and own.enabled),
            purpose=first_sentence(action.description),
            approval=approval_mode(manifest, action),
            server=action.server,
            always_asks=action.always_asks,
            by_rules=tuple(
                approval_from(rule.approval, action)
                for rule in (
                    manifest.actions[name].approval_rules if name in manifest.actions else ()
                )
            ),
        )
        for name, action in sorted(catalog.items())
        if not (action.tool or action.origin_only or action.needs_no_rule)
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


def by_server(switches: Sequence[Switch]) -> tuple[list[Switch], dict[str, list[Switch]]]:
    """The switches to list singly and, if servers have many tools, those to sum up by label."""
    counts = Counter(each.server for each in switches if each.server)
    if counts.total() <= MAX_SERVER_TOOLS:
        return list(switches), {}
    servers = {label: [each for each in switches if each.server == label] for label in counts}
    return [each for each in switches if not each.server], servers


def abilities(switches: Sequence[Switch]) -> list[str]:
    """A member's list of what is switched on."""
    single, servers = by_server([each for each in switches if each.enabled])
    lines = [f"• {each.in_words}" for each in single[:MAX_LISTED]]
    lines += [f"• Use {escape(action_title(label))}" for label in servers]
    return lines + ([f"• And {len(single) - MAX_LISTED} more"] if single[MAX_LISTED:] else [])


def server_lines(servers: dict[str, list[Switch]]) -> list[str]:
    """An admin's line for each server."""
    return [
        f"• `{label}`: {sum(each.enabled for each in tools)} of {len(tools)} tools are on. "
        f"`/grok actions {label}` lists them."
        for label, tools in servers.items()
    ]


def _override_note(manifest: Manifest, tool: str) -> str:
    """Say if a channel overrides the switch. The channel is not named, as it may be private."""
    shared = manifest.tools.rules()[tool]
    differs = any(
        own.effective_tools(manifest.tools).rules()[tool] != shared
        for own in manifest.channels.values()
    )
    return "Some channels have their own settings for it." if differs else ""
