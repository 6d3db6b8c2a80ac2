"""`grokdesk eval`."""

import math
import os
from pathlib import Path
from typing import Any

import click

from grokdesk.cli.doctor import silence_grpc
from grokdesk.errors import SetupError

FILE = click.Path(dir_okay=False, path_type=Path)


class _CannotRun(click.ClickException):
    exit_code = 2  # 1 is for a regression


@click.command("eval")
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option("--against", type=FILE, metavar="MANIFEST", help="Compare with this, case by case.")
@click.option("--match", "-k", default="", metavar="TEXT", help="Only cases with this in the name.")
@click.option("--repeat", type=click.IntRange(1, 100), default=1, help="Runs of each case.")
@click.option(
    "--jobs",
    "workers",
    type=click.IntRange(1, 32),
    help="Runs at once. Default: 4, or 1 on your own server.",
)
@click.option("--max-usd", type=click.FloatRange(0), default=5.0, help="The limit. Default: 5.")
@click.option("--judge", metavar="MODEL", help="The model for rubrics. Default: the manifest's.")
@click.option("--quick", is_flag=True, help="End a case of only `calls` once they are made.")
@click.option("--estimate", is_flag=True, help="Check the cases, show the likely cost, and stop.")
@click.option("--html", type=FILE, default="eval-results/report.html", show_default=True)
@click.option("--junit", type=FILE, default="eval-results/junit.xml", show_default=True)
def evaluate(**options: Any) -> None:
    """Check the model's answers against your test cases.

    Tries the cases in FILES, or in evals/, on the manifest's model. No effect runs.
    Exits with 1 on a regression, and with 2 if the cases could not all be run.
    """
    if not math.isfinite(options["max_usd"]):
        raise click.BadParameter("give a number of dollars.", param_hint="--max-usd")
    silence_grpc()
    # The Slack stand-in is on this machine, whatever proxy the model is behind.
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if direct != "*":
        os.environ["no_proxy"] = ",".join(filter(None, [direct, "127.0.0.1"]))
    from grokdesk.evals.command import Options, run_command

    try:
        has_regressed = run_command(Options(**options))
    except SetupError as error:
        raise _CannotRun(str(error)) from error
    except KeyboardInterrupt:
        raise _CannotRun("Stopped.") from None
    except Exception as error:  # Python would exit with 1
        raise _CannotRun(f"It failed unexpectedly: {error!r}") from error
    if has_regressed:
        raise click.exceptions.Exit(1)
