"""`grokdesk doctor`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from grokdesk.setup.findings import Finding

COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


@click.command()
@click.option("--live", is_flag=True, help="Also post in a channel and ask the model, for real.")
@click.option("--channel", metavar="NAME", help="For --live: a channel that the bot is in.")
@click.option("--yes", is_flag=True, help="For --live: do not ask first.")
@click.option(
    "--report",
    "path",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Save the findings, which hold no secret or message text, in this file.",
)
def doctor(live: bool, channel: str | None, yes: bool, path: Path | None) -> None:
    """Check the set-up, and say how to fix it.

    Run it in the bot's folder, even while the bot runs. It exits with 1 if a check fails.
    """
    if channel and not live:
        raise click.UsageError("--channel goes with --live.")
    if live and yes and not channel:
        raise click.UsageError("Name the channel to post in, with --channel.")
    if path and not path.parent.is_dir():
        raise click.UsageError(f"There is no folder {path.parent} for the report.")
    silence_grpc()
    import asyncio

    from grokdesk.setup.doctor import run_checks
    from grokdesk.setup.findings import report

    findings = asyncio.run(run_checks())
    for finding in findings:
        show(finding)
    try:
        if live:
            _run_live_checks(findings, channel, yes)
    finally:
        if path:
            try:
                path.write_text(report(findings), encoding="utf-8")
            except OSError as error:
                raise click.FileError(str(path), error.strerror) from None
            click.echo(f"\nSaved the report in {path}.")
    if failures := sum(finding.failed for finding in findings):
        again = "grokdesk doctor --live" if live else "grokdesk doctor"
        raise click.ClickException(f"{failures} to fix. Then run `{again}` again.")
    click.echo("\nNothing failed. Start the bot with `grokdesk run`.")
    if not live:
        click.echo("To try a real answer, card and file first, run `grokdesk doctor --live`.")


def _run_live_checks(findings: list["Finding"], channel: str | None, yes: bool) -> None:
    """Add the live steps' findings, showing each as it comes."""
    import asyncio

    from grokdesk import logs
    from grokdesk.config import Environment, ManifestFile
    from grokdesk.setup.findings import skipped
    from grokdesk.setup.live.check import plan, run_live_check

    failed = {finding.subject for finding in findings if finding.failed}
    if failed & {"environment", "manifest"}:
        return show(skipped("live check", "a readable environment and a valid manifest"))
    environment = Environment.load()
    file = ManifestFile.open(environment)
    logs.configure(file.secrets.redact)  # a refusal is logged in the service's own words

    def on_finding(finding: "Finding") -> None:
        findings.append(finding._replace(text=file.secrets.redact(finding.text)))
        show(findings[-1])

    click.echo()
    channel = channel or str(click.prompt("Which channel, of those that the bot is in"))
    click.echo(plan(file.current, channel))
    if not yes:
        click.confirm("Go ahead?", abort=True)
    click.echo()
    return asyncio.run(run_live_check(environment, file, channel, failed, on_finding))


def show(finding: "Finding") -> None:
    status = click.style(finding.status.ljust(4), fg=COLOURS.get(finding.status))
    click.echo(f"{status}  {finding.subject}: {finding.text}")


def silence_grpc() -> None:
    """Stop gRPC's C library from logging to the terminal. Call it before importing grpc."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
