"""`python -m bench.faults`."""

import asyncio
import shutil
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import click

from bench.faults.trial import trial


@click.command(context_settings={"show_default": True})
@click.option("--requests", type=click.IntRange(1), default=2000)
@click.option("--kills", type=click.IntRange(1), default=100)
@click.option("--replicas", type=click.IntRange(1, 10), default=1, help="Several share PostgreSQL.")
@click.option("--pauses", type=click.IntRange(0), default=0)
@click.option("--restarts", type=click.IntRange(0), default=0, help="Of PostgreSQL.")
@click.option("--seed", default=1)
def main(requests: int, seed: int, **options: int) -> None:
    """Run the bot under traffic, kills and faults, against stand-ins for Slack and xAI."""
    folder, began = Path(tempfile.mkdtemp(prefix="grokdesk-faults-")), time.monotonic()
    result = asyncio.run(trial(folder, requests=requests, seed=seed, **options))
    click.echo(f"{requests} requests, seed {seed}, {time.monotonic() - began:.0f} s\n\nInjected")
    for name, count in sorted(result.injected.items()):
        click.echo(f"{count:7} {name}")
    click.echo("\nVerdict")
    for name, value in asdict(result.verdict).items():
        click.echo(f"{len(value) if isinstance(value, list) else value:7} {name.replace('_', ' ')}")
    for number, messages in result.threads.items():
        click.echo("\n  ".join([f"\nScenario {number}", *messages]))
    if faults := result.verdict.faults:
        raise click.ClickException(
            f"{faults}. The log, and the database if it is SQLite, are in {folder}."
        )
    shutil.rmtree(folder)


main()
