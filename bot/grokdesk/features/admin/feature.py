"""Lets admins switch actions and tools from Slack, by command or in App Home."""

from grokdesk.feature import Feature, Parts
from grokdesk.features.admin.commands import SwitchCommands
from grokdesk.features.admin.panel import SwitchPanel
from grokdesk.features.admin.switches import Switches
from grokdesk.services import Services
from grokdesk.slack.commands import Subcommand


def start(services: Services) -> Parts:
    switches = Switches(services.manifest_file, services.actions, services.access)
    commands = SwitchCommands(switches, services.directory)
    panel = SwitchPanel(switches)
    return Parts(
        commands=[
            Subcommand(
                syntax="actions",
                purpose="List what I can do",
                pattern=r"actions(?:\s+`?(\w+)`?)?",
                run=commands.show,
            ),
            Subcommand(
                syntax="enable|disable <name>",
                purpose="Switch an action or tool (admins)",
                pattern=r"(enable|disable)\s+`?([\w.-]+)`?",
                run=commands.switch,
            ),
        ],
        panels=[panel.render],
        buttons={
            "switch": services.home.control(panel.on_switch),
            "approval_mode": services.home.control(panel.on_approval_mode),
        },
    )


FEATURE = Feature(start=start)
