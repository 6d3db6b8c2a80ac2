"""Tasks that run later, once or again and again."""

from functools import partial

from grokdesk.feature import Feature, Parts
from grokdesk.features.schedules.actions import CreateSchedule
from grokdesk.features.schedules.controls import ScheduleControls
from grokdesk.features.schedules.listing import ScheduleListing
from grokdesk.features.schedules.origin import ScheduleOrigin
from grokdesk.features.schedules.runner import ScheduleRunner
from grokdesk.features.schedules.store import ScheduleDue
from grokdesk.services import Services
from grokdesk.unattended.reply import nothing_to_report


def start(services: Services) -> Parts:
    db, access, directory, queue = services.db, services.access, services.directory, services.queue
    runs = ScheduleRunner(db, access, services.chat, queue, services.playbooks)
    listing = ScheduleListing(services.home, ScheduleControls(db, queue, runs, services.canceller))
    origin = partial(ScheduleOrigin, db, services.chat, queue, runs)
    create = CreateSchedule(db, directory, queue, runs, services.manifest_file.secrets.redact)
    return Parts(
        actions=[create, nothing_to_report],
        handlers={ScheduleDue: runs.start_due},
        buttons=listing.buttons,
        commands=[listing.subcommand],
        panels=[listing.panel],
        origins={"schedule": origin(), "watch": origin(nothing_to_report.name)},
        on_clock_change=[runs.rewind],
    )


FEATURE = Feature(start=start)
