"""`grokdesk doctor`."""

import os
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from grokdesk.setup.findings import Finding

COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


@click.command()
def doctor() -> None:
    """Check the set-up, and say how to fix it.

    Run it in the bot's folder, even while the bot runs. It exits with 1 if a check fails.
    """
    quieten_grpc()
    import asyncio

    from grokdesk.setup.checkup import check_everything

    findings = asyncio.run(check_everything())
    for finding in findings:
        show(finding)
    if failures := sum(finding.failed for finding in findings):
        raise click.ClickException(f"{failures} to fix. Then run `grokdesk doctor` again.")
    click.echo("\nNothing failed. Start the bot with `grokdesk run`.")


def show(finding: "Finding") -> None:
    status = click.style(finding.status.ljust(4), fg=COLOURS.get(finding.status))
    click.echo(f"{status}  {finding.subject}: {finding.text}")


def quieten_grpc() -> None:
    """Its C library logs to the terminal, and reads this setting when it is imported."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
