"""Runs an approved job, keeps its progress message current, and posts its file."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import structlog

from grokdesk.agent.store.threads import Provenance
from grokdesk.agent.store.transcript import Transcript
from grokdesk.db.database import Database
from grokdesk.errors import OUR_FAULT, ChatRefused, ChatUnavailable, StoreUnavailable, TableError
from grokdesk.features.table_jobs.answers import NOT_FOUND
from grokdesk.features.table_jobs.chat import wording
from grokdesk.features.table_jobs.chat.access import JobAccess
from grokdesk.features.table_jobs.jobs import Jobs
from grokdesk.features.table_jobs.plan import plan_of
from grokdesk.features.table_jobs.spec import BatchUnreadable, JobError
from grokdesk.features.table_jobs.store import Job, JobStore, RowStore
from grokdesk.ports import Chat, Queue
from grokdesk.records import Call, Item, Notice, Request
from grokdesk.runtime.tasks import in_background
from grokdesk.text import digest

EDIT_SECONDS = 5  # the minimum between two edits of a progress message
UNREADABLE_SECONDS = 60

log = structlog.get_logger()


@dataclass(frozen=True, kw_only=True)
class RunJob(Request, kind="job"):
    """Run an approved job. It belongs to no turn, so the thread goes on meanwhile."""

    is_awaited = is_long_running = True

    job: str
    asked_in_turn: str


@dataclass(frozen=True, kw_only=True)
class JobEnded(Request, kind="job_note"):
    """Add a job's summary to the transcript, so that the model knows of it."""

    text: str

    def without_content(self) -> Self:
        return replace(self, text="")


def job_id(call: Call) -> str:
    """The call's id. Each edit gets a job of its own, even if two are made at once."""
    if not call.revision:
        return call.id
    edit = json.dumps([call.revision, json.loads(call.arguments)], sort_keys=True)
    return call.id + digest(edit, 12)


def job_request(call: Call) -> RunJob:
    job = job_id(call)
    return RunJob(f"job:{job}", call.user, call.place, job=job, asked_in_turn=call.turn)


class Delivery:
    def __init__(
        self,
        jobs: Jobs,
        access: JobAccess,
        db: Database,
        chat: Chat,
        queue: Queue,
        redact: Callable[[str], str],
    ) -> None:
        self._jobs = jobs
        self._access = access
        self._job_store, self._rows = JobStore(db), RowStore(db)
        self._transcript, self._provenance = Transcript(db), Provenance(db)
        self._chat = chat
        self._queue = queue
        self._redact = redact

    async def run(self, request: RunJob) -> None:
        job = await self._jobs.status(request.job)
        # The job is approved, so it runs even if Slack refuses its progress message.
        with suppress(ChatRefused):
            await self._chat.announce(request.key, request.place, wording.progress(job))
        job = await self._run(request, job)
        await self._chat.revise(request.key, wording.progress(job))
        trouble = await self._upload(request, job) if job.done else ""
        counts = wording.summary(job, await self._not_found(job))
        summary = self._redact(f"{counts} {trouble}".strip())
        # In the thread's order, so that it cannot land in the middle of a model request.
        turn, key = request.asked_in_turn, f"{request.key}:summary"
        await self._queue.submit(JobEnded(key, job.user, job.place, turn, text=summary))
        try:
            await self._chat.announce(key, job.place, Notice(summary))
        except ChatRefused:
            await self._chat.notify(key, job.user, Notice(summary))

    async def tell_model(self, request: JobEnded) -> None:
        note = Item("note", f"[The job has ended, and the thread was told: {request.text}]")
        await self._transcript.add(request, "job", [note])

    async def _run(self, request: RunJob, job: Job) -> Job:
        news: asyncio.Queue[Job] = asyncio.Queue()
        try:
            async with in_background(self._show_progress(request, wording.progress(job), news)):
                return await self._run_with_retries(request, news)
        except (ChatUnavailable, StoreUnavailable):
            raise
        except JobError as error:
            return await self._job_store.end(job.id, "failed", str(error))
        except Exception:
            log.exception("job failed")
            return await self._job_store.end(job.id, "failed", OUR_FAULT)

    async def _run_with_retries(self, request: RunJob, news: asyncio.Queue[Job]) -> Job:
        """Retry an unreadable batch until its deadline, since its rows are already paid for."""
        while True:
            try:
                return await self._jobs.run(request.job, news.put)
            except BatchUnreadable as error:
                notice = Notice(f"{error} I will keep trying, and the job will then go on.")
                with suppress(ChatRefused):
                    await self._chat.announce(f"{request.key}:unreadable", request.place, notice)
            await asyncio.sleep(UNREADABLE_SECONDS)

    async def _show_progress(
        self, request: RunJob, shown: Notice, news: asyncio.Queue[Job]
    ) -> None:
        """Edit the progress message. It is a task of its own, so that Slack never slows the job."""
        while not (job := await news.get()).has_ended:
            if news.empty() and (now := wording.progress(job)) != shown:
                with suppress(ChatUnavailable, StoreUnavailable):
                    await self._chat.revise(request.key, now)
                    shown = now
                await asyncio.sleep(EDIT_SECONDS)

    async def _not_found(self, job: Job) -> int:
        count = 0
        async for page in self._rows.pages(job.id, "done"):
            count += sum(NOT_FOUND in row.values.values() for row in page)
        return count

    async def _upload(self, request: RunJob, job: Job) -> str:
        """Post the result file. Returns why that failed, or an empty string."""
        name = wording.result_name(job)
        try:
            with TemporaryDirectory() as folder:
                file = Path(folder, "table")
                await self._jobs.write_result(job.id, file)
                content = await asyncio.to_thread(file.read_bytes)
            # A guest or another organisation may have joined while the job ran.
            plan, key = plan_of(job), f"{request.key}:file"
            await self._provenance.pass_on_mark(job.place, key)
            if refusal := await self._access.refusal_to_show(plan.owner, plan.spec):
                return wording.undelivered(job, refusal)
            await self._chat.upload(key, job.place, name, content)
        except ChatRefused as refused:
            return wording.undelivered(job, f"Slack refused: {refused.reason}.")
        except (JobError, TableError) as error:
            return wording.undelivered(job, str(error))
        return ""
