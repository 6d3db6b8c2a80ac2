"""`/grok actions`, `enable` and `disable`."""

from functools import partial

from grokdesk.features.admin.switches import Switch, set_switch, switches
from grokdesk.records import Request
from grokdesk.services import Services
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.markup import escape

APPROVAL_WORDS = {
    "none": "runs without asking",
    "requester": "asks the requester",
    "admin": "asks an admin",
}


def subcommands(services: Services) -> list[Subcommand]:
    return [
        Subcommand("actions", "List what I can do", "actions", partial(_list, services)),
        Subcommand(
            "enable|disable <name>",
            "Switch an action or tool (admins)",
            r"(enable|disable)\s+`?([\w.-]+)`?",
            partial(_switch, services),
        ),
    ]


def describe(switch: Switch) -> str:
    mode = f", {APPROVAL_WORDS[switch.approval]}" if switch.enabled and switch.approval else ""
    purpose = f": {escape(switch.purpose)}" if switch.purpose else ""
    return f"`{escape(switch.name)}` ({'on' if switch.enabled else 'off'}{mode}){purpose}"


async def _list(services: Services, request: Request) -> str:
    if (await services.directory.person(request.user)).is_guest:
        return "Guests get answers, but no actions."
    lines = []
    for section in ("actions", "tools"):
        lines.append(f"*{section.title()}*")
        lines += [f"• {describe(each)}" for each in switches(services) if each.section == section]
    if (problem := services.manifest_file.problem) and await services.is_admin(request.user):
        lines.append(f"The latest edit of the manifest was refused: {escape(problem)}")
    return "\n".join(lines)


async def _switch(services: Services, request: Request, verb: str, name: str) -> str:
    enabled = verb.lower() == "enable"
    refusal = await set_switch(services, request.user, name, "enabled", enabled)
    return escape(refusal) or f"`{escape(name)}` is now {'on' if enabled else 'off'}."
