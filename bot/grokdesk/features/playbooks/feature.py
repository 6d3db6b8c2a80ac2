"""Offers the playbooks to the model, to `/grok run`, and to unattended work."""

from grokdesk.feature import Feature, Parts
from grokdesk.features.playbooks.action import OpenPlaybook
from grokdesk.features.playbooks.command import RunCommand
from grokdesk.features.playbooks.library import Library
from grokdesk.features.playbooks.panel import SWITCH, PlaybookPanel
from grokdesk.features.playbooks.settings import enabled_playbooks
from grokdesk.services import Services


def start(services: Services) -> Parts:
    file, access = services.manifest_file, services.access
    services.playbooks.source = library = Library(file, access)
    action = OpenPlaybook(services.db, access, library)
    command, panel = RunCommand(library, access), PlaybookPanel(library, file, access)

    def follow_manifest(*_: object) -> None:
        library.follow_manifest()
        # Until one is switched on, nothing of this is on a question's path.
        is_used = bool(enabled_playbooks(file.current))
        services.actions.supply("playbooks", [action] if is_used else [])
        if is_used and command.brief not in services.briefings:
            services.briefings.append(command.brief)

    follow_manifest()
    file.on_change.append(follow_manifest)
    return Parts(
        commands=[command.subcommand],
        panels=[panel.render],
        buttons={SWITCH: services.home.control(panel.on_switch)},
        tasks=[library.watch],
    )


FEATURE = Feature(start=start)
