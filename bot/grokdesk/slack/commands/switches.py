"""`/grok actions`, `enable` and `disable`."""

from functools import partial

from grokdesk.core.desk import Desk
from grokdesk.core.switches import Switch, set_switch, switches
from grokdesk.records import Request
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.markup import escape

APPROVAL_WORDS = {
    "none": "runs without asking",
    "requester": "asks the requester",
    "admin": "asks an admin",
}


def subcommands(desk: Desk) -> list[Subcommand]:
    return [
        Subcommand("actions", "List what I can do", "actions", partial(_list, desk)),
        Subcommand(
            "enable|disable <name>",
            "Switch an action or tool (admins)",
            r"(enable|disable)\s+`?([\w.-]+)`?",
            partial(_switch, desk),
        ),
    ]


def describe(switch: Switch) -> str:
    mode = f", {APPROVAL_WORDS[switch.approval]}" if switch.enabled and switch.approval else ""
    purpose = f": {escape(switch.purpose)}" if switch.purpose else ""
    return f"`{escape(switch.name)}` ({'on' if switch.enabled else 'off'}{mode}){purpose}"


async def _list(desk: Desk, request: Request) -> str:
    if (await desk.directory.person(request.user)).is_guest:
        return "Guests get answers, but no actions."
    lines = []
    for section in ("actions", "tools"):
        lines.append(f"*{section.title()}*")
        lines += [f"• {describe(each)}" for each in switches(desk) if each.section == section]
    if (problem := desk.manifest_file.problem) and await desk.is_admin(request.user):
        lines.append(f"The latest edit of the manifest was refused: {escape(problem)}")
    return "\n".join(lines)


async def _switch(desk: Desk, request: Request, verb: str, name: str) -> str:
    enabled = verb.lower() == "enable"
    refusal = await set_switch(desk, request.user, name, "enabled", enabled)
    return escape(refusal) or f"`{escape(name)}` is now {'on' if enabled else 'off'}."
