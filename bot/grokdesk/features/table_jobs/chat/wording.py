"""What people read of a job: its card, its progress and its summary. All of it is plain text."""

from pathlib import PurePath

from grokdesk.features.table_jobs.jobs import Preview
from grokdesk.features.table_jobs.spec import Column
from grokdesk.features.table_jobs.store import Job
from grokdesk.records import Button, Json, Notice, to_ticks, usd
from grokdesk.slack.blocks import task_title

CELL_CHARACTERS = 300
SAMPLE = "Sample row"
SHOWN_CELLS = 3  # enough of a row to recognise it by

_TYPES = {"integer": "whole number", "boolean": "yes or no", "url": "web address"}
_ENDINGS = {"done": "is done", "cancelled": "was cancelled", "stopped": "stopped early"}


def sentence(preview: Preview) -> str:
    job, count = preview.job, len(preview.spec.columns)
    columns = "this column" if count == 1 else f"these {count} columns"
    rows = "the one row" if job.total == 1 else f"all {job.total:,} rows"
    return f"Fill in {columns} for {rows} of {job.name}, for about {usd(preview.ticks)}?"


def card(preview: Preview, usd_per_job: float) -> Json:
    """The lines of the approval card, by label. The first five replace the action's arguments."""
    job, spec = preview.job, preview.spec
    shown = (*preview.header[:SHOWN_CELLS], *preview.columns)
    samples = {
        f"{SAMPLE} {number}": "\n".join(_cell(name, row[name]) for name in shown if row[name])
        for number, row in enumerate(preview.rows, 1)
    }
    return {
        "file": "\n".join([f"{job.name}: {job.total:,} rows", *preview.notes]),
        "task": spec.task,
        "columns": "\n".join(map(_column, spec.columns)),
        "tools": _for_each_row(spec.tools),
        "actions": _for_each_row(spec.actions),
        **samples,
        "Estimate": _estimate(preview, usd_per_job),
    }


def progress(job: Job) -> Notice:
    failed = f", {job.failed:,} failed" if job.failed else ""
    count = f"{job.name or 'A job'}: {job.done:,} of {job.total:,} rows done{failed}."
    if job.has_ended:
        return Notice(count)
    ask = f"Cancel the job on {job.name or 'this file'}? Rows that are not done will not be run."
    cancel = Button("Cancel", "cancel_job", job.id, "danger", confirm=ask)
    return Notice(f"{count} {usd(job.ticks)} so far.", (cancel,))


def summary(job: Job, not_found: int) -> str:
    left = job.total - job.done - job.failed
    gaps = f" ({not_found:,} with a value not found)" if not_found else ""
    sentences = [
        f"The job on {job.name or 'a file'} {_ENDINGS.get(job.state, 'failed')}.",
        "" if job.reason == "It was cancelled." else job.reason,
        f"Rows: {job.done:,} done{gaps}, {job.failed:,} failed"
        + (f", {left:,} not run." if left else "."),
        f"Cost: {usd(job.ticks)}.",
    ]
    return " ".join(filter(None, sentences))


def undelivered(job: Job, why: str) -> str:
    fetch = f"grokdesk batch status {job.id} --output FILE"
    return f"I could not post its file. {why} Whoever runs me can get it with: {fetch}"


def result_name(job: Job) -> str:
    name = PurePath(job.name)
    return f"{name.stem}-enriched{name.suffix}"


def _for_each_row(names: tuple[str, ...]) -> str | None:
    return "\n".join(map(task_title, names)) or None


def _column(column: Column) -> str:
    return f"{column.name} ({_TYPES.get(column.type, column.type)})" + (
        column.description and f": {column.description}"
    )


def _cell(name: str, value: object) -> str:
    text = f"{name}: {value}"
    return text if len(text) <= CELL_CHARACTERS else f"{text[:CELL_CHARACTERS]}…"


def _estimate(preview: Preview, usd_per_job: float) -> str:
    lines = [
        f"About {usd(preview.ticks)}. It takes {preview.wait}.",
        f"The samples have run, and cost {usd(preview.job.ticks)}.",
    ]
    if preview.over_limit:
        lines.append(f"A job stops at {usd(to_ticks(usd_per_job))}, so this may not finish.")
    return "\n".join(lines)
