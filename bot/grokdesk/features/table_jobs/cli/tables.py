"""`batch run` and `batch resume` for a table."""

import filecmp
import secrets
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from grokdesk.features.table_jobs.cli import terminal
from grokdesk.features.table_jobs.cli.session import session
from grokdesk.features.table_jobs.cli.terminal import say
from grokdesk.features.table_jobs.formats import Area
from grokdesk.features.table_jobs.jobs import Jobs, Preview
from grokdesk.features.table_jobs.spec import OPERATOR, Column, JobError, Spec
from grokdesk.features.table_jobs.store import Job
from grokdesk.records import usd

SHOWN_CHARACTERS = 200
OUTPUT_IS_INPUT = "that is the input, which is never written over. Choose another name."


@dataclass(frozen=True)
class RunOptions:
    source: Path
    task: str
    columns: tuple[str, ...]
    output: Path
    tools: tuple[str, ...]
    encoding: str | None
    sheet: str | None
    header_row: int | None
    header_rows: int | None
    last_row: int | None

    def __post_init__(self) -> None:
        terminal.check_writable(self.output)
        if self.output.exists() and self.output.samefile(self.source):
            raise click.BadParameter(OUTPUT_IS_INPUT, param_hint="--output")

    @property
    def area(self) -> Area:
        return Area(self.sheet, self.header_row, self.header_rows, self.last_row)

    @property
    def spec(self) -> Spec:
        tools = tuple(dict.fromkeys(self.tools))
        return Spec(self.task, tuple(map(Column.parse, self.columns)), tools)


async def run(options: RunOptions, yes: bool) -> None:
    spec = options.spec
    _check_format(options.source.name, options.output)
    if not yes:
        terminal.require_terminal()
    async with session(new_work=True) as opened:
        jobs, id_ = opened.jobs, secrets.token_hex(4)
        await jobs.draft(
            id_, OPERATOR, options.source, spec, encoding=options.encoding, area=options.area
        )
        with terminal.resumable(id_, options.output):
            _show(await (jobs.preview(id_) if yes else jobs.sample(id_)))
            if not (yes or terminal.confirm()):
                await jobs.cancel(id_)
                raise click.Abort
            await jobs.start(id_, OPERATOR.person)
            await _complete(jobs, id_, options.output)


async def resume(jobs: Jobs, job: Job, output: Path, yes: bool) -> None:
    if job.user != OPERATOR.person.id:
        raise JobError(f"Job {job.id} was asked for in Slack, so the bot runs it.")
    if job.state != "running" and job.done < job.total and not yes:
        terminal.require_terminal()
        say(summary(job))
        say(f"This runs the other {job.total - job.done:,} rows.")
        _show(await jobs.preview(job.id))
        if not terminal.confirm():
            raise click.Abort
    with terminal.resumable(job.id, output):
        await jobs.resume(job.id, OPERATOR.person)
        await _complete(jobs, job.id, output)


async def follow(jobs: Jobs, id_: str) -> Job:
    with terminal.progress_bar((await jobs.status(id_)).total) as show:

        async def on_progress(job: Job) -> None:
            show(job.done + job.failed)

        return await jobs.run(id_, on_progress)


async def check_output(jobs: Jobs, job: Job, output: Path) -> None:
    """Refuse to overwrite the input. Its path is not stored, so the content is compared."""
    _check_format(job.name, output)
    with TemporaryDirectory() as folder:
        await jobs.write_original(job.id, original := Path(folder, "original"))
        if output.exists() and filecmp.cmp(original, output, shallow=False):  # noqa: ASYNC240
            raise click.BadParameter(OUTPUT_IS_INPUT, param_hint="--output")


def summary(job: Job) -> str:
    counts = f"{job.done:,} of {job.total:,} rows done, {job.failed:,} failed, {usd(job.ticks)}"
    return f"{job.id}  {job.state}  {job.name}: {counts}. {job.reason}".rstrip()


async def _complete(jobs: Jobs, id_: str, output: Path) -> None:
    job = await follow(jobs, id_)
    say(summary(job))
    await jobs.write_result(id_, output)
    say(f"Wrote {output}.")
    if job.done < job.total:
        say(f"To run the other rows: {terminal.resume_command(id_, output)}")
        raise click.exceptions.Exit(terminal.INCOMPLETE)


def _check_format(name: str, output: Path) -> None:
    if (suffix := Path(name).suffix.lower()) and output.suffix.lower() != suffix:
        fault = f"the result keeps the input's format, so its name must end in {suffix}."
        raise click.BadParameter(fault, param_hint="--output")


def _show(preview: Preview) -> None:
    job = preview.job
    say(f"Job {job.id}: {job.total:,} rows of {job.name}, on {preview.model}.")
    for note in preview.notes:
        say(note)
    for number, row in enumerate(preview.rows, 1):
        say(f"Sample {number}")
        for name, value in row.items():
            if value:
                mark = "+" if name in preview.columns else " "
                say(f"  {mark} {name}: {value[:SHOWN_CHARACTERS]}")
    say(f"The whole job costs about {usd(preview.ticks)}, and takes {preview.wait}.")
    if preview.over_limit:
        say("That is above limits.usd_per_job, so it may stop before the last row.")
