"""`grokdesk migrate`."""

from pathlib import Path

import click

from grokdesk.cli.shared import existing_location
from grokdesk.errors import SetupError


@click.command()
@click.option("--to", "url", metavar="URL", required=True, help="An empty PostgreSQL database.")
def migrate(url: str) -> None:
    """Copy a stopped bot's SQLite database, whole, to PostgreSQL."""
    import asyncio

    from grokdesk.db.location import is_postgres
    from grokdesk.db.moving import move

    if not is_postgres(url):
        raise click.UsageError("--to takes a postgresql:// URL.")
    if is_postgres(source := existing_location()):
        raise SetupError("GROKDESK_DATABASE is already a URL. Set it to the SQLite file to move.")
    counts = asyncio.run(move(Path(source), url))
    click.echo(f"Copied {sum(counts.values()):,} rows in {len(counts)} tables from {source}.")
    click.echo("Set GROKDESK_DATABASE to the URL, and start the bot.")
    click.echo("Then delete the file: it is unchanged, and forget no longer reaches it.")
