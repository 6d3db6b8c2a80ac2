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
@click.option("--seed", default=1)
def main(requests: int, kills: int, seed: int) -> None:
    """Run the bot under traffic, kills and faults, against stand-ins for Slack and xAI."""
    folder, began = Path(tempfile.mkdtemp(prefix="grokdesk-faults-")), time.monotonic()
    result = asyncio.run(trial(folder, requests=requests, kills=kills, seed=seed))
    click.echo(f"{requests} requests, seed {seed}, {time.monotonic() - began:.0f} s\n\nInjected")
    for name, count in sorted(result.injected.items()):
        click.echo(f"{count:7} {name}")
    click.echo("\nVerdict")
    for name, value in asdict(result.verdict).items():
        click.echo(f"{len(value) if isinstance(value, list) else value:7} {name.replace('_', ' ')}")
    for number, messages in result.threads.items():
        click.echo("\n  ".join([f"\nErrand {number}", *messages]))
    if faults := result.verdict.faults:
        raise click.ClickException(f"{faults}. The database and the log are in {folder}.")
    shutil.rmtree(folder)


main()
