"""`grokdesk feedback`."""

import json
from datetime import UTC, datetime

import click

from grokdesk.cli.shared import existing_database
from grokdesk.errors import SetupError


@click.command()
@click.option("--since", type=click.DateTime(["%Y-%m-%d"]), metavar="DAY", help="From this day on.")
@click.option(
    "--case",
    type=click.IntRange(1, 2**63 - 1),
    metavar="ID",
    help="Print this rating as a case for `grokdesk eval` instead.",
)
def feedback(since: datetime | None, case: int | None) -> None:
    """Export ratings of answers as JSON Lines, oldest first.

    A private conversation's words are left out, unless the rater sent them.
    """
    import asyncio

    if case and since:
        raise click.UsageError("--case prints one rating, so it takes no --since.")
    start = since.replace(tzinfo=UTC).timestamp() if since else 0
    asyncio.run(_print_case(case) if case else _export(start))


async def _export(since: float) -> None:
    from grokdesk.features.feedback.audience import public_channels
    from grokdesk.features.feedback.export import as_json
    from grokdesk.features.feedback.store import Ratings

    async with existing_database() as db, public_channels() as channels:
        after = 0
        while page := await Ratings(db).page(since, after):
            page = [await channels.checked(rating) for rating in page]
            click.echo("\n".join(json.dumps(as_json(rating)) for rating in page))
            after = page[-1].id


async def _print_case(id: int) -> None:
    from grokdesk.features.feedback.audience import public_channels
    from grokdesk.features.feedback.export import as_case_file
    from grokdesk.features.feedback.store import Ratings

    async with existing_database() as db, public_channels() as channels:
        if (found := await Ratings(db).with_earlier(id)) is None:
            raise SetupError(f"There is no rating {id}. `grokdesk feedback` lists them.")
        rating, earlier = found
        click.echo(as_case_file(await channels.checked(rating), earlier).encode(), nl=False)
