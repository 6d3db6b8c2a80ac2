"""`/grok actions`, `/grok enable` and `/grok disable`. Each returns its reply as mrkdwn."""

from grokdesk.features.admin.switches import (
    MAX_LISTED,
    Switch,
    Switches,
    abilities,
    by_server,
    server_lines,
)
from grokdesk.ports import Directory
from grokdesk.records import Command
from grokdesk.slack.markup import escape

MAX_NAMES = 500  # twice as many of the longest still fit in one message


class SwitchCommands:
    def __init__(self, switches: Switches, directory: Directory) -> None:
        self._switches = switches
        self._directory = directory

    async def show(self, command: Command, server: str | None) -> str:
        if (await self._directory.person(command.user)).is_guest:
            return "Guests get answers, but no actions."
        lines, switches = [], self._switches.all()
        if not await self._switches.may_switch(command.user):
            return "\n".join(["*What I can do*", *abilities(switches)])
        if server:
            return _tools_of(server, switches)
        switches, servers = by_server(switches)
        for section in ("actions", "tools"):
            listed = [f"• {each.mrkdwn}" for each in switches if each.section == section]
            lines += [f"*{section.title()}*", *listed[:MAX_LISTED]]
            lines += [f"• And {len(listed) - MAX_LISTED} more"] if listed[MAX_LISTED:] else []
        lines += ["*Connected systems*", *server_lines(servers)] if servers else []
        if problem := await self._switches.manifest_problem(command.user):
            lines.append(f"The latest edit of the manifest was refused: {escape(problem)}")
        return "\n".join(lines)

    async def switch(self, command: Command, verb: str, name: str) -> str:
        enabled = verb.lower() == "enable"
        refusal = await self._switches.set(command.user, name, "enabled", enabled)
        return escape(refusal) or f"`{escape(name)}` is now {'on' if enabled else 'off'}."


def _tools_of(server: str, switches: list[Switch]) -> str:
    """Only their names, since a server may have hundreds."""
    if not (tools := [each for each in switches if each.server.casefold() == server.casefold()]):
        return f"I have no tools from {escape(server)}. `/grok actions` lists what there is."
    lines = []
    for title, enabled in ("On", True), ("Off", False):
        names = [f"`{each.name}`" for each in tools if each.enabled == enabled]
        rest = f" and {len(names) - MAX_NAMES} more" if names[MAX_NAMES:] else ""
        lines += [f"*{title}*", ", ".join(names[:MAX_NAMES]) + rest] if names else []
    return "\n".join(lines)
