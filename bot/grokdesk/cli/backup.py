"""`grokdesk backup`."""

from pathlib import Path

import click

from grokdesk.cli.shared import existing_database


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the database to a new FILE, even while the bot runs."""
    import asyncio

    asyncio.run(_copy(file))
    click.echo(f"Saved {file}.")


async def _copy(file: Path) -> None:
    async with existing_database() as db:
        await db.back_up(file)
