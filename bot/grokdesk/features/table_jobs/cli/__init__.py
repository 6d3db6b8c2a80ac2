"""`grokdesk batch`: the commands and their options. The work is imported only when one runs."""

from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

import click

from grokdesk.errors import ModelError, TableError

Command = Callable[..., None]
SOURCE = click.Path(exists=True, dir_okay=False, path_type=Path)
TARGET = click.Path(dir_okay=False, writable=True, path_type=Path)
ROW = click.IntRange(min=1)
INTERRUPTED = 130

_id = click.argument("id_", metavar="ID")
_yes = click.option("--yes", is_flag=True, help="Go ahead with no sample and no question.")
_output = click.option("--output", type=TARGET, help="Write what is finished to this file.")


def _run_options(command: Command) -> Command:
    for option in (
        _yes,
        click.option("--encoding", help="The input's, such as cp1252, if it is not UTF-8."),
        click.option("--last-row", type=ROW, metavar="N", help="The last row that is data."),
        click.option("--header-rows", type=ROW, metavar="N", help="How many rows the header has."),
        click.option(
            "--header-row", type=ROW, metavar="N", help="The row where the header starts."
        ),
        click.option("--sheet", metavar="NAME", help="A workbook's sheet, if not the largest."),
        click.option(
            "--tool",
            "tools",
            multiple=True,
            metavar="NAME",
            help="A server tool that the manifest enables, such as web_search. Repeatable.",
        ),
        click.option("--output", type=TARGET, required=True, help="The file to write."),
        click.option(
            "--column",
            "columns",
            multiple=True,
            required=True,
            metavar="NAME[:TYPE]",
            help="A new column: text (default), number, integer, boolean, date or url. Repeatable.",
        ),
        click.option("--task", required=True, help="What to do for each row."),
        click.argument("source", metavar="INPUT", type=SOURCE),
    ):
        command = option(command)
    return command


@click.group()
def batch() -> None:
    """Add columns to a table through xAI's Batch API.

    Exit codes: 0 done, 1 refused or failed, 2 wrong arguments, 3 some rows have no answer,
    130 interrupted.
    """


@batch.command()
@_run_options
def run(yes: bool, **options: Any) -> None:
    """Put each row of a CSV, TSV, xlsx or JSON Lines file to Grok."""
    from grokdesk.features.table_jobs.cli import tables

    _run_async(tables.run(tables.RunOptions(**options), yes))


@batch.command()
@_run_options
def export(yes: bool, **options: Any) -> None:
    """Write the requests that `run` would start with, as xAI's JSONL. Nothing is sent."""
    from grokdesk.features.table_jobs.cli import jsonl, tables

    _run_async(jsonl.export(tables.RunOptions(**options)))


@batch.command()
@click.argument("source", metavar="FILE", type=SOURCE)
@_yes
def submit(source: Path, yes: bool) -> None:
    """Check a JSONL file of requests, and send it to xAI."""
    from grokdesk.features.table_jobs.cli import jsonl

    _run_async(jsonl.submit(source, yes))


@batch.command("list")
def list_() -> None:
    """Show the latest jobs and submitted files."""
    from grokdesk.features.table_jobs.cli import follow

    _run_async(follow.list_all())


@batch.command()
@_id
@_output
def status(id_: str, output: Path | None) -> None:
    """Show how far a job has come."""
    from grokdesk.features.table_jobs.cli import follow

    _run_async(follow.status(id_, output))


@batch.command()
@_id
@click.option("--output", type=TARGET, required=True, help="The file to write.")
@_yes
def resume(id_: str, output: Path, yes: bool) -> None:
    """Carry on with a job, or run its failed and unfinished rows again."""
    from grokdesk.features.table_jobs.cli import follow

    _run_async(follow.resume(id_, output, yes))


@batch.command()
@_id
@_output
def cancel(id_: str, output: Path | None) -> None:
    """Stop a job, and keep what is finished."""
    from grokdesk.features.table_jobs.cli import follow

    _run_async(follow.cancel(id_, output))


def _run_async(work: Coroutine[Any, Any, None]) -> None:
    import asyncio

    from grokdesk.features.table_jobs.spec import BatchUnreadable, JobError

    try:
        asyncio.run(work)
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None
    except BatchUnreadable as error:
        raise click.ClickException(f"{error} Then use `grokdesk batch resume`.") from error
    except (JobError, ModelError, TableError) as error:
        raise click.ClickException(str(error)) from error
