"""`python -m bench.speed`."""

import asyncio
import gc
import logging
import os
import platform
import time

import click
import structlog

from bench.faults.fleet import GROKDESK
from bench.speed.result import Result, Row
from bench.speed.rig import BARE, Program, Unanswered
from bench.speed.table import ROWS


@click.command()
@click.option("--only", multiple=True, type=click.Choice(list(ROWS)), help="May be repeated.")
@click.option("--baseline/--no-baseline", default=True, help="Measure the bare bot too.")
def main(only: tuple[str, ...], baseline: bool) -> None:
    """Measure the bot against its targets, between stand-ins for Slack and xAI. Needs Linux."""
    # Some rows run the bot in this process, and its log would break up the table.
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    began, missed = time.monotonic(), []
    click.echo("| Work | Target | Grokdesk | Verdict | Bare bot |\n|---|---|---|---|---|")
    for name in only or ROWS:
        row = ROWS[name]
        ours = _measure(row, GROKDESK)
        bare = _measure(row, BARE).figures if baseline and row.has_baseline else "-"
        verdict = "pass" if ours.holds else "**miss**"
        click.echo(f"| {row.work} | {row.target} | {ours.figures} | {verdict} | {bare} |")
        missed += [] if ours.holds else [name]
    click.echo(
        f"\n{os.cpu_count()} cores ({platform.machine()}), Python {platform.python_version()}, "
        f"load average {os.getloadavg()[1]:.1f}, {time.monotonic() - began:.0f} s."
    )
    if missed:
        raise click.ClickException(f"Missed: {', '.join(missed)}.")


def _measure(row: Row, program: Program) -> Result:
    # A collection in this process would stop the stand-ins, and be timed as the bot's delay.
    gc.collect()
    gc.disable()
    try:
        return asyncio.run(row.measure(program))
    except Unanswered as failure:
        return Result(str(failure), holds=False)


main()
