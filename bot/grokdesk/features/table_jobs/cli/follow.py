"""The commands that take an id, which is a table's job or else a submitted file."""

from pathlib import Path

from grokdesk.features.table_jobs.cli import jsonl, tables, terminal
from grokdesk.features.table_jobs.cli.session import Session, session
from grokdesk.features.table_jobs.cli.terminal import say
from grokdesk.features.table_jobs.submissions import Submission


async def list_all() -> None:
    async with session() as opened:
        lines = [
            *map(tables.summary, await opened.jobs.list()),
            *map(jsonl.summary, await opened.files.list()),
        ]
    for line in lines or ["There are no jobs yet."]:
        say(line)


async def status(id_: str, output: Path | None) -> None:
    async with session() as opened:
        await _report(opened, id_, await _prepare(opened, id_, output), output)


async def resume(id_: str, output: Path, yes: bool) -> None:
    async with session() as opened:
        if file := await _prepare(opened, id_, output):
            await jsonl.resume(opened.files, file, output)
        else:
            await tables.resume(opened.jobs, await opened.jobs.status(id_), output, yes)


async def cancel(id_: str, output: Path | None) -> None:
    async with session() as opened:
        if file := await _prepare(opened, id_, output):
            file = await opened.files.cancel(file)
        elif not (await opened.jobs.cancel(id_)).has_ended:
            await tables.follow(opened.jobs, id_)
        await _report(opened, id_, file, output)


async def _prepare(opened: Session, id_: str, output: Path | None) -> Submission | None:
    """Check the output before anything is done, and return the submitted file, if it is one."""
    file = await opened.files.get(id_)
    if output:
        terminal.check_writable(output)
        if file:
            jsonl.check_output(file, output)
        else:
            await tables.check_output(opened.jobs, await opened.jobs.status(id_), output)
    return file


async def _report(opened: Session, id_: str, file: Submission | None, output: Path | None) -> None:
    if file:
        say(jsonl.summary(file := await opened.files.refresh(file)))
    else:
        say(tables.summary(await opened.jobs.status(id_)))
    if output:
        if file:
            await jsonl.write_results(opened.files, file, output)
        else:
            await opened.jobs.write_result(id_, output)
        say(f"Wrote {output}.")
