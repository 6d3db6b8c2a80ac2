"""`grokdesk usage`."""

import csv
import sys
from datetime import UTC, datetime
from decimal import Decimal

import click

from grokdesk.cells import as_text
from grokdesk.cli.shared import existing_database
from grokdesk.records import TICKS_PER_USD, Json

LABELS = {"day": "day", "user": "user_id", "channel": "channel", "model": "model"}
COUNTS = ("requests", "input_tokens", "output_tokens")
COSTS = {"usd": "ticks", "estimated_usd": "estimated_ticks"}


@click.command()
@click.option(
    "--month",
    is_flag=False,
    flag_value="",
    default="",
    metavar="[YYYY-MM]",
    help="The month, in UTC. This one unless given.",
)
def usage(month: str) -> None:
    """Write a month's spend as CSV, by day, person, channel and model."""
    import asyncio

    try:
        start = datetime.strptime(month, "%Y-%m").replace(tzinfo=UTC) if month else None
    except ValueError:
        raise click.BadParameter("write it as YYYY-MM.", param_hint="--month") from None
    rows = asyncio.run(_read(f"{start or datetime.now(UTC):%Y-%m}"))
    table = csv.writer(sys.stdout)
    table.writerow([*LABELS, *COUNTS, *COSTS])
    table.writerows(
        [
            *(as_text(row[name]) for name in LABELS.values()),
            *(row[name] for name in COUNTS),
            *(f"{Decimal(row[name]) / TICKS_PER_USD:f}" for name in COSTS.values()),
        ]
        for row in rows
    )


async def _read(month: str) -> list[Json]:
    from grokdesk.budget.reports import SpendReports

    async with existing_database() as db:
        return await SpendReports(db).of_month(month)
