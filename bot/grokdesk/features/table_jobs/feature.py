"""Jobs that add columns to a table, row by row."""

from functools import partial

from grokdesk.feature import App, Feature, Parts
from grokdesk.features.table_jobs.chat.access import ActionsForRows
from grokdesk.features.table_jobs.chat.delivery import Delivery, JobEnded, RunJob
from grokdesk.features.table_jobs.chat.enrich import EnrichTable, current_owner
from grokdesk.features.table_jobs.chat.outlines import TableOutlines
from grokdesk.features.table_jobs.jobs import Jobs


def start(app: App) -> Parts:
    services = app.services
    jobs = Jobs(
        services.store,
        lambda: services.manifest,
        services.model,
        app.batches,
        ActionsForRows(services),
        services.queue.wake,
        redact=services.redact,
        prices=services.prices,
        look_up=partial(current_owner, services),
    )
    delivery = Delivery(services, jobs)
    return Parts(
        actions=[EnrichTable(services, jobs)],
        handlers={RunJob: delivery.run, JobEnded: delivery.tell_model},
        buttons={"cancel_job": delivery.cancel},
        outliners=[TableOutlines(services)],
        stoppers=[delivery.stop],
    )


FEATURE = Feature(name="table_jobs", start=start)
