"""Tasks that run later, once or again and again."""

from functools import partial

from grokdesk.feature import App, Feature, Parts
from grokdesk.features.schedules.actions import CreateSchedule, nothing_to_report
from grokdesk.features.schedules.chat import RunChat
from grokdesk.features.schedules.controls import Controls
from grokdesk.features.schedules.listing import Listing
from grokdesk.features.schedules.runs import Runs, rewind_schedules
from grokdesk.features.schedules.store import ScheduleDue


def start(app: App) -> Parts:
    services = app.services
    runs = Runs(services, app.chat.directory)
    controls = Controls(services, runs, app.canceller)
    listing = Listing(services, app.chat, app.home, controls)
    return Parts(
        actions=[CreateSchedule(services), nothing_to_report],
        handlers={ScheduleDue: runs.fall_due},
        buttons=dict.fromkeys(controls.kinds, listing.click),
        commands=[listing.subcommand],
        panels=[listing.panel],
        origins={
            "schedule": RunChat(services, app.chat, runs),
            "watch": RunChat(services, app.chat, runs, nothing_to_report.name),
        },
        on_clock_change=[partial(rewind_schedules, services)],
    )


FEATURE = Feature(name="schedules", start=start)
