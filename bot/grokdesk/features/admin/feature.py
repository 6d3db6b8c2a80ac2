"""Lets admins switch actions and tools from Slack."""

from grokdesk.feature import App, Feature, Parts
from grokdesk.features.admin import commands as switches
from grokdesk.features.admin.home import abilities, choose_approval, flip


def start(app: App) -> Parts:
    services = app.services
    return Parts(
        commands=switches.subcommands(services),
        buttons={
            "switch": app.home.control(flip),
            "approval_mode": app.home.control(choose_approval),
        },
        panels=[abilities],
    )


FEATURE = Feature(name="admin", start=start)
