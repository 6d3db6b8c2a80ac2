"""xAI's own JSONL files: exporting one, submitting one, and fetching its results."""

import asyncio
import json
from itertools import starmap
from pathlib import Path

import click

from grokdesk.agent.model import identified
from grokdesk.features.table_jobs.cli import terminal
from grokdesk.features.table_jobs.cli.session import load_manifest, session
from grokdesk.features.table_jobs.cli.tables import OUTPUT_IS_INPUT, RunOptions
from grokdesk.features.table_jobs.cli.terminal import say
from grokdesk.features.table_jobs.formats import Table
from grokdesk.features.table_jobs.formats.source import atomic_write
from grokdesk.features.table_jobs.permissions import check_job
from grokdesk.features.table_jobs.plan import make_plan
from grokdesk.features.table_jobs.settings import batch_settings
from grokdesk.features.table_jobs.spec import OPERATOR, JobError
from grokdesk.features.table_jobs.store import Row
from grokdesk.features.table_jobs.submissions import Submission, Submitter, sha256_of
from grokdesk.grok.batch_file import CREDENTIAL, MAX_LINES, checked, line_for
from grokdesk.records import TICKS_PER_USD, BatchResult, Json, usd

FIRST_POLL_SECONDS = 0.05


async def export(options: RunOptions) -> None:
    file, spec = await load_manifest(), options.spec
    check_job(file.current, OPERATOR, spec)
    table = Table(options.source, encoding=options.encoding, area=options.area)
    if table.count > MAX_LINES:
        raise JobError(
            f"xAI takes at most {MAX_LINES:,} requests in a file, and this table has "
            f"{table.count:,} rows. Split it, or use `grokdesk batch run`."
        )
    redact = file.secrets.redact
    plan = make_plan(file.current, OPERATOR, spec.masked(redact), (), table, options.encoding)
    template = identified(plan.template(file.current), OPERATOR.person.id, "")
    with atomic_write(options.output) as output:

        def written(number: int, cells: dict[str, str]) -> bytes:
            row = Row(number, {redact(name): redact(cell) for name, cell in cells.items()})
            line = line_for(f"row-{number}", plan.prompt_for(template, row))
            output.write(line := file.secrets.redact_file(line))
            return line

        count = sum(1 for _ in checked(starmap(written, enumerate(table.rows(), 1))))
    say(f"Wrote {count:,} requests to {options.output}.")
    if any(tool.options.get(CREDENTIAL) for tool in template.tools):
        say("The MCP server's authorization was left out.")


async def submit(source: Path, yes: bool) -> None:
    if not yes:
        terminal.require_terminal()
    async with session(new_work=True) as opened:
        file = await opened.files.check(
            source, lambda lines: say(f"Paying for {lines} of its lines, to learn what they cost.")
        )
        say(f"{file.name}: {file.total:,} requests, which cost about {usd(file.ticks)}.")
        if not (yes or terminal.confirm()):
            raise click.Abort
        await opened.files.book(file)
        say(f"Sending it as {file.id}.")
        results = source.with_name(f"{source.stem}-results.jsonl")
        with terminal.resumable(file.id, results):
            await opened.files.send(file, source)
        say(f"Sent. To wait for its results: {terminal.resume_command(file.id, results)}")


async def resume(files: Submitter, file: Submission, output: Path) -> None:
    delay = FIRST_POLL_SECONDS
    with terminal.resumable(file.id, output), terminal.progress_bar(file.total) as show:
        if file.state == "unsent":
            file = await files.create(file)
        while not (file := await files.refresh(file)).has_ended:
            show(file.status.requests - file.status.pending)
            if not file.status.is_cancelled and (reason := await files.overspend_reason(file)):
                say(f"{reason} Cancelling the rest.")
                file = await files.cancel(file)
            await asyncio.sleep(delay)
            delay = min(delay * 2, batch_settings(files.manifest).poll_seconds)
        show(file.status.requests)
    say(summary(file))
    await write_results(files, file, output)
    say(f"Wrote {output}.")
    if file.status.succeeded < file.total:
        raise click.exceptions.Exit(terminal.INCOMPLETE)


async def write_results(files: Submitter, file: Submission, output: Path) -> None:
    if not (file.status.succeeded or file.status.failed):
        raise JobError("No request was finished, so there are no results.")
    with atomic_write(output) as lines:
        async for result in files.results(file):
            lines.write(json.dumps(_as_json(result), ensure_ascii=False).encode() + b"\n")


def check_output(file: Submission, output: Path) -> None:
    if output.exists() and sha256_of(output) == file.digest:
        raise click.BadParameter(OUTPUT_IS_INPUT, param_hint="--output")


def summary(file: Submission) -> str:
    status = file.status
    counts = f"{status.succeeded:,} of {file.total:,} requests done, {status.failed:,} failed"
    cost = usd(file.ticks if file.has_ended else status.ticks)
    return f"{file.id}  {file.state}  {file.name}: {counts}, {cost}. {status.reason}".rstrip()


def _as_json(result: BatchResult) -> Json:
    if not (item := result.item):
        return {"custom_id": result.id, "error": result.error}
    ticks = result.usage.ticks
    return {
        "custom_id": result.id,
        "text": item.text,
        "calls": [{"name": call.name, "arguments": call.arguments} for call in item.calls],
        "sources": item.sources,
        "cut_short": result.cut_short,
        "usd": None if ticks is None else ticks / TICKS_PER_USD,
    }
