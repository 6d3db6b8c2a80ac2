"""`grokdesk knowledge`: the commands and their options. The work is imported when one runs."""

from collections.abc import Coroutine
from pathlib import Path
from typing import Any

import click

MAX_HITS = 1000
INTERRUPTED = 130


@click.group()
def knowledge() -> None:
    """Fill and search the index of Slack and the documents.

    Each command works while the bot runs, and only syncing Slack needs a token.
    """


@knowledge.command()
def sync() -> None:
    """Bring the index up to date now, as a running bot does by itself."""
    from grokdesk.features.knowledge.cli import syncing

    _run(syncing.sync())


@knowledge.command("import")
@click.argument("export", metavar="EXPORT.zip", type=click.Path(exists=True, path_type=Path))
def import_(export: Path) -> None:
    """Index the channels in Slack's export, zipped or unpacked.

    Direct messages are never read. It is safe to run again.
    """
    from grokdesk.features.knowledge.cli import importing

    _run(importing.import_export(export))


@knowledge.command()
def status() -> None:
    """Show what is indexed, and name each file that could not be read."""
    from grokdesk.features.knowledge.cli import showing

    _run(showing.status())


@knowledge.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--channel", metavar="NAME", help="Search only this channel, by name or id.")
@click.option(
    "--limit", type=click.IntRange(1, MAX_HITS), default=10, metavar="N", help="The most hits."
)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each query.")
def search(words: tuple[str, ...], channel: str | None, limit: int, as_json: bool) -> None:
    """Search the whole index, private channels included, and print the best hits first.

    The QUERY - reads one query a line from standard input.
    """
    from grokdesk.features.knowledge.cli import showing

    _run(showing.search(" ".join(words), channel, limit, as_json))


def _run(work: Coroutine[Any, Any, None]) -> None:
    import asyncio

    try:
        asyncio.run(work)
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None
