"""`/grok actions`, `/grok enable` and `/grok disable`. Each returns its reply as mrkdwn."""

from grokdesk.features.admin.switches import Switches
from grokdesk.ports import Directory
from grokdesk.records import Command
from grokdesk.slack.markup import escape


class SwitchCommands:
    def __init__(self, switches: Switches, directory: Directory) -> None:
        self._switches = switches
        self._directory = directory

    async def show(self, command: Command) -> str:
        if (await self._directory.person(command.user)).is_guest:
            return "Guests get answers, but no actions."
        lines, switches = [], self._switches.all()
        if not await self._switches.may_switch(command.user):
            return "\n".join(
                ["*What I can do*", *(f"• {s.in_words}" for s in switches if s.enabled)]
            )
        for section in ("actions", "tools"):
            lines.append(f"*{section.title()}*")
            lines += [f"• {each.mrkdwn}" for each in switches if each.section == section]
        if problem := await self._switches.manifest_problem(command.user):
            lines.append(f"The latest edit of the manifest was refused: {escape(problem)}")
        return "\n".join(lines)

    async def switch(self, command: Command, verb: str, name: str) -> str:
        enabled = verb.lower() == "enable"
        refusal = await self._switches.set(command.user, name, "enabled", enabled)
        return escape(refusal) or f"`{escape(name)}` is now {'on' if enabled else 'off'}."
