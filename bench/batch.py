"""`python -m bench.batch`: the time and memory of `grokdesk batch run`, in a process of its own.

This process is the stand-in for xAI. Its scripted model copies each row's id into a new column.
"""

import asyncio
import csv
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click
import openpyxl

from grokdesk.features.table_jobs.answers import RECORD
from grokdesk.features.table_jobs.formats import Table
from grokdesk.testing.xai import Call, Seen, XaiStandIn

MAX_MEGABYTES = 200
MANIFEST = {"limits": {"usd_per_job": 1000, "usd_per_month": 1000}}
# A child's peak starts from its parent's size, so a small parent comes between it and us.
MEASURE = """
import os, resource, sys
code = os.spawnv(os.P_WAIT, sys.executable, [sys.executable, "-m", "grokdesk", *sys.argv[1:]])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_maxrss * (1 if sys.platform == "darwin" else 1024), used.ru_utime + used.ru_stime)
sys.exit(code)
"""


def cells(count: int) -> Iterator[list[str]]:
    yield ["id", "company", "city", "notes"]
    for number in range(count):
        yield [f"{number:07}", f"Société {number}", "Zürich", f"Met at stand {number}; call back."]


def write_table(path: Path, count: int) -> None:
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(cells(count))
        return
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in cells(count):
        sheet.append(row)
    workbook.save(path)


def answer(seen: Seen) -> list[Call]:
    return [Call(RECORD, {"copy": json.loads(seen.messages[1].text)["id"], "staff": 12})]


async def measure(folder: Path, kind: str, count: int) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and peak resident megabytes."""
    source, output = folder / f"in.{kind}", folder / f"out.{kind}"
    write_table(source, count)
    (folder / "manifest.json").write_text(json.dumps(MANIFEST))
    async with XaiStandIn() as xai:
        xai.responder, xai.batches.keep_requests = answer, False
        began = time.monotonic()
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", MEASURE, "batch", "run", source, "--output", output, "--yes"),
            *("--task", "Copy the id.", "--column", "copy", "--column", "staff:integer"),
            cwd=folder,
            env={"PATH": os.environ["PATH"], **xai.environment},
            stdout=asyncio.subprocess.PIPE,
        )
        said = (await process.communicate())[0].decode()
        seconds = time.monotonic() - began
    if process.returncode or xai.problems:
        raise click.ClickException(f"The run failed: {said} {xai.problems[:3]}")
    joined = sum(
        row["id"] == row["copy"] == f"{n:07}" for n, row in enumerate(Table(output).rows())
    )
    if not joined == xai.batches.charges.total() == count:
        raise click.ClickException(f"{joined} rows right, {xai.batches.charges.total()} paid for.")
    peak, cpu = said.split()[-2:]
    return seconds, float(cpu), int(peak) / 10**6


@click.command()
@click.option("--rows", "counts", type=click.IntRange(51), multiple=True, default=[10_000, 100_000])
@click.option("--format", "kinds", type=click.Choice(["csv", "xlsx"]), multiple=True)
def main(counts: tuple[int, ...], kinds: tuple[str, ...]) -> None:
    """Run tables through the command line, against a stand-in for xAI."""
    click.echo("format     rows  clock s    CPU s  peak MB")
    for kind in kinds or ("csv", "xlsx"):
        for count in counts:
            with tempfile.TemporaryDirectory() as folder:
                seconds, cpu, peak = asyncio.run(measure(Path(folder), kind, count))
            click.echo(f"{kind:6} {count:8,} {seconds:8.1f} {cpu:8.1f} {peak:8.0f}")
            if peak > MAX_MEGABYTES:
                raise click.ClickException(f"That is over {MAX_MEGABYTES} MB.")


main()
