"""`grokdesk audit`."""

import csv
import json
import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from grokdesk.cells import as_text
from grokdesk.cli.shared import existing_database
from grokdesk.records import TICKS_PER_USD, Json, Outcome

if TYPE_CHECKING:
    from grokdesk.privacy.audit import Entry

AS_STORED = ("channel", "thread", "action", "arguments", "approver", "outcome")
COLUMNS = ("time", "kind", "user", *AS_STORED, "usd")
MOMENT = click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"])


@click.command()
@click.option("--since", type=MOMENT, metavar="TIME", help="From this day or time on (UTC).")
@click.option("--until", type=MOMENT, metavar="TIME", help="Before this day or time (UTC).")
@click.option("--user", "user_id", metavar="ID", help="Who asked.")
@click.option("--channel", metavar="ID", help="Where.")
@click.option("--action", metavar="NAME", help="An action or a tool.")
@click.option("--outcome", type=click.Choice([*map(str, Outcome), "called"]))
@click.option("--kind", metavar="KIND", help="Such as action, tool, manifest, forget or failure.")
@click.option("--format", "form", type=click.Choice(["jsonl", "csv"]), default="jsonl")
def audit(since: datetime | None, until: datetime | None, form: str, **filters: str | None) -> None:
    """Export the audit log, oldest first, as JSON Lines or CSV."""
    import asyncio

    from grokdesk.db.schema import owners

    kinds = sorted(kind for owner in owners() for kind in owner.audit_kinds)
    if filters["kind"] not in (None, *kinds):
        raise click.UsageError(f"--kind takes one of: {', '.join(kinds)}.")
    period = {
        name: moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        for name, moment in (("since", since), ("until", until))
        if moment
    }
    equal = {name: value for name, value in filters.items() if value is not None}
    asyncio.run(_export(equal, period, form))


async def _export(equal: dict[str, str], period: dict[str, float], form: str) -> None:
    from grokdesk.privacy.audit import Audit

    async with existing_database() as db:
        table = csv.writer(sys.stdout)
        if form == "csv":
            table.writerow(COLUMNS)
        async for entry in Audit(db).entries(equal, **period):
            if form == "csv":
                table.writerow(map(as_text, _row(entry).values()))
            else:
                sys.stdout.write(json.dumps(_row(entry)) + "\n")


def _row(entry: "Entry") -> Json:
    return {
        "time": datetime.fromtimestamp(entry.at, UTC).isoformat(timespec="seconds"),
        "kind": entry.kind,
        "user": entry.user_id,
        **{name: getattr(entry, name) for name in AS_STORED},
        "usd": None if entry.ticks is None else entry.ticks / TICKS_PER_USD,
    }
