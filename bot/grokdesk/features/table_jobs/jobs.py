"""The steps of a job: draft, sample, start, run, result. Each is safe to repeat after a crash."""

import builtins
import itertools
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from grokdesk.agent.model import ModelRequests
from grokdesk.agent.store.claims import Claims
from grokdesk.budget.meters import Budget
from grokdesk.config import Manifest
from grokdesk.db.database import Database, encode
from grokdesk.errors import TableError
from grokdesk.features.table_jobs.engine import Engine
from grokdesk.features.table_jobs.files import add_columns, extract_rows, offload
from grokdesk.features.table_jobs.formats import Area, Value
from grokdesk.features.table_jobs.plan import Plan, make_plan, plan_of
from grokdesk.features.table_jobs.runner import OnProgress, Runner
from grokdesk.features.table_jobs.settings import usd_per_job
from grokdesk.features.table_jobs.spec import JobError, Owner, RowActions, Spec
from grokdesk.features.table_jobs.store import Job, JobStore, Row, RowStore, State
from grokdesk.policy import Administer, PolicyContext, decide
from grokdesk.ports import Batches
from grokdesk.records import Channel, Person, to_ticks, usd

SAMPLE_ROWS = 3
HEADER_CHARACTERS = 300
PIECE_BYTES = 2**20
LOAD_BYTES = 2**15  # of rows, in one transaction
UNFINISHED = "Not finished when the job ended."


@dataclass(frozen=True)
class Preview:
    """What a person sees before approving a job."""

    job: Job
    spec: Spec
    model: str
    notes: tuple[str, ...]  # how the file was read
    header: tuple[str, ...]  # the file's own columns
    columns: tuple[str, ...]  # the new ones: values, their sources, and why a row failed
    rows: tuple[dict[str, str], ...]  # the sampled rows, by old and new column
    ticks: int  # the estimate for the whole job
    wait: str  # to follow "It takes"
    needs_admin: bool
    over_limit: bool  # by the estimate, usd_per_job will stop it early


class Jobs:
    """Every method may raise JobError, whose message is for the person who asked."""

    def __init__(
        self,
        db: Database,
        manifest: Callable[[], Manifest],
        budget: Budget,
        model_requests: ModelRequests,
        batches: Batches,
        *,
        redact: Callable[[str], str],
        actions: RowActions | None = None,
        look_up: Callable[[Owner], Awaitable[Owner]] | None = None,
    ) -> None:
        """`look_up` refreshes the owner before each slice, or raises JobError to end the job."""
        self._jobs, self._rows = jobs, rows = JobStore(db), RowStore(db)
        self._engine = Engine(
            jobs, rows, Claims(db), manifest, budget, model_requests, batches, actions, look_up
        )
        self._redact = redact

    async def draft(
        self,
        id: str,
        owner: Owner,
        file: Path,
        spec: Spec,
        *,
        name: str | None = None,
        encoding: str | None = None,
        area: Area | None = None,
    ) -> Job:
        """Store a file and its plan, at no cost. An id that is already drafted is left as it is."""
        if (job := await self._jobs.get(id)) and job.state != "loading":
            return job
        functions = self._engine.check(owner, spec)
        name, redact = name or file.name, self._redact
        with TemporaryDirectory() as folder, _as_job_errors():
            rows = Path(folder, "rows")
            table = await offload(extract_rows, file, name, encoding, area, redact, rows)
            manifest = self._engine.manifest()
            plan = make_plan(manifest, owner, spec.masked(redact), functions, table, encoding)
            header, notes = (tuple(map(redact, each)) for each in (plan.header, plan.notes))
            plan = replace(plan, header=header, notes=notes)
            job = Job(id, owner.person.id, owner.place, name, table.count, encode(plan))
            await self._jobs.add(job)
            await self._store_table(id, file, rows)
        return await self._jobs.loaded(id)

    async def sample(self, id: str) -> Preview:
        """Run the first three rows live. They are metered, and are part of the result."""
        if (await self.status(id)).state == "draft":
            await Runner(self._engine, id).sample(SAMPLE_ROWS)
        return await self.preview(id)

    async def preview(self, id: str) -> Preview:
        """The estimate and whatever was sampled, at no cost."""
        job = await self.status(id)
        plan, manifest = plan_of(job), self._engine.manifest()
        rows = await self._rows.page(id, 0, SAMPLE_ROWS)
        ticks = await self._engine.costs.estimate(job, plan)
        return Preview(
            job=job,
            spec=plan.spec,
            model=plan.prompt.model,
            notes=(*plan.notes, _header_note(plan.header)),
            header=plan.header,
            columns=plan.columns,
            rows=tuple(
                row.cells | dict(zip(plan.columns, map(str, values_of(plan, row)), strict=True))
                for row in rows
                if row.state in ("done", "failed")
            ),
            ticks=ticks,
            wait="a few minutes at most" if plan.live else "from minutes up to a day",
            needs_admin=ticks > to_ticks(manifest.limits.usd_per_user_day),
            over_limit=ticks > to_ticks(usd_per_job(manifest)),
        )

    async def start(self, id: str, approved_by: Person) -> Job:
        """Approve a draft, as its owner or an admin. A job that is past that is left as it is."""
        job = await self.status(id)
        return await self._approve(job, approved_by) if job.state == "draft" else job

    async def resume(self, id: str, approved_by: Person) -> Job:
        """Like `start`, but a job that has ended gets to run its failed and unfinished rows."""
        job = await self.status(id)
        if job.state == "running" or job.done == job.total:
            return await self.start(id, approved_by)
        return await self._approve(job, approved_by)

    async def run(self, id: str, on_progress: OnProgress | None = None) -> Job:
        """Run the job to its end. While another process runs it, only report progress."""
        if (await self.status(id)).state in ("loading", "draft"):
            raise JobError(f"Job {id} has not been approved.")
        return await Runner(self._engine, id, on_progress).run()

    async def cancel(self, id: str) -> Job:
        """End a draft now. A running job ends in `run`, once what is finished is collected."""
        await self.status(id)
        return await self._jobs.request_end(id, "cancelled", "It was cancelled.")

    async def status(self, id: str) -> Job:
        return await self._jobs.require(id)

    async def list(
        self, user: str | None = None, state: State | None = None, limit: int = 100
    ) -> builtins.list[Job]:
        """The most recently active first."""
        return await self._jobs.newest(user, state, limit)

    async def write_result(self, id: str, target: Path) -> None:
        """Write the table with its new columns. Refused while no row is done."""
        job = await self.status(id)
        if not job.done:
            raise JobError(f"No row was finished, so there is no result. {job.reason}".strip())
        plan = plan_of(job)
        with TemporaryDirectory() as folder, _as_job_errors():
            file, values = Path(folder, "original"), Path(folder, "values")
            await self.write_original(id, file)
            await self._write_values(id, plan, values)
            await offload(
                add_columns, file, job.name, plan.encoding, plan.area, plan.columns, values, target
            )

    async def write_original(self, id: str, target: Path) -> None:
        """Write the file as it was given."""
        plan_of(await self.status(id))
        with target.open("wb") as copy:
            number = 0
            while piece := await self._jobs.piece(id, number):
                copy.write(piece)
                number += 1

    async def _write_values(self, id: str, plan: Plan, target: Path) -> None:
        with target.open("w") as lines:
            async for page in self._rows.pages(id):
                lines.writelines(json.dumps(values_of(plan, row)) + "\n" for row in page)

    async def _store_table(self, id: str, file: Path, rows: Path) -> None:
        """Store the file unchanged, for the result, and its rows redacted, for the model."""
        with file.open("rb") as original:
            for number, piece in enumerate(iter(lambda: original.read(PIECE_BYTES), b"")):
                await self._jobs.add_piece(id, number, piece)
        numbers = itertools.count(1)
        with rows.open() as lines:
            while page := lines.readlines(LOAD_BYTES):
                await self._rows.add(id, [Row(next(numbers), json.loads(line)) for line in page])

    async def _approve(self, job: Job, person: Person) -> Job:
        plan = plan_of(job)
        manifest = self._engine.manifest()
        if job.state == "loading":
            raise JobError(f"The file of job {job.id} was not taken in. Start a new job.")
        if not decide(manifest, PolicyContext(person, Channel("")), Administer()).allowed:
            if person.id != job.user:
                raise JobError("Only the person who asked, or an admin, can approve this job.")
            if (preview := await self.preview(job.id)).needs_admin:
                raise JobError(
                    f"At about {usd(preview.ticks)}, this job needs an admin's approval."
                )
        self._engine.check(plan.owner, plan.spec)
        return await self._jobs.start(job.id, job.state, person.id)


def _header_note(header: tuple[str, ...]) -> str:
    """Always shown, since a title can pass for a header."""
    names = " | ".join(header)
    return f"Header: {names[:HEADER_CHARACTERS]}{'…' if len(names) > HEADER_CHARACTERS else ''}"


@contextmanager
def _as_job_errors() -> Iterator[None]:
    try:
        yield
    except TableError as error:
        raise JobError(str(error)) from error


def values_of(plan: Plan, row: Row) -> list[Value]:
    why = {"done": "", "failed": row.error}.get(row.state, UNFINISHED)
    return [*(row.values.get(name, "") for name in plan.columns[:-1]), why]
