"""Jobs that add columns to a table, row by row."""

import sys
from functools import partial

from grokdesk.feature import Feature, Parts
from grokdesk.features.table_jobs.chat.access import ActionsForRows, JobAccess
from grokdesk.features.table_jobs.chat.delivery import Delivery, JobEnded, RunJob
from grokdesk.features.table_jobs.chat.enrich import EnrichTable
from grokdesk.features.table_jobs.chat.outlines import TableOutlines
from grokdesk.features.table_jobs.jobs import Jobs
from grokdesk.records import Notice
from grokdesk.services import Services
from grokdesk.unattended.stopping import WorkStopper

ENDED = Notice("This job has already ended.")
CANCELLING = Notice("Cancelling. The rows that are finished will follow in the thread.")


def start(services: Services) -> Parts:
    db, chat, queue, file = services.db, services.chat, services.queue, services.manifest_file
    access = JobAccess(services.access, services.actions, file)
    jobs = Jobs(
        db,
        lambda: file.current,
        services.budget,
        services.model_requests,
        services.batches,
        redact=file.secrets.redact,
        actions=ActionsForRows(services.actions, services.calls),
        look_up=access.current_owner,
    )
    delivery = Delivery(jobs, access, db, chat, queue, file.secrets.redact)
    running = partial(jobs.list, state="running", limit=sys.maxsize)
    stopping = WorkStopper(
        services.access, running, lambda job: jobs.cancel(job.id), ENDED, CANCELLING
    )
    return Parts(
        actions=[EnrichTable(jobs, access, db, chat, services.directory, queue, file)],
        handlers={RunJob: delivery.run, JobEnded: delivery.tell_model},
        buttons={"cancel_job": stopping.on_click},
        outliners=[TableOutlines(file)],
        stoppers=[stopping.stop],
    )


FEATURE = Feature(start=start)
