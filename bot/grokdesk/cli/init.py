"""`grokdesk init`."""

import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from grokdesk.cli.doctor import silence_grpc
from grokdesk.errors import SetupError


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--interactive/--non-interactive",
    default=lambda: sys.stdin.isatty(),
    help="Whether to ask for tokens that the environment lacks. It asks in a terminal.",
)
@click.option(
    "--request-url",
    metavar="URL",
    help="Use HTTP instead of Socket Mode, at this public https://…/slack/events address.",
)
def init(folder: Path, interactive: bool, request_url: str | None) -> None:
    """Make a bot's folder, and check its tokens.

    FOLDER is the current one unless given. Nothing is overwritten, so it is safe to run again.
    """
    silence_grpc()
    from grokdesk.cli.interview import Interview
    from grokdesk.setup.folder import create_files
    from grokdesk.slack.app_manifest import check_request_url

    if request_url is not None:
        check_request_url(request_url)
    try:
        click.echo(f"In {folder.absolute()}:")
        for name, is_new in create_files(folder):
            click.echo(f"  {'made' if is_new else 'kept'}  {name}")
        if b".env" not in (folder / ".gitignore").read_bytes().split():
            click.echo("Add .env to your .gitignore: it holds the tokens.")
        interview = Interview(folder, request_url)
        interview.run(interactive)
    except OSError as error:
        raise SetupError(f"Cannot write {error.filename or folder}: {error.strerror}.") from None
    except (click.Abort, KeyboardInterrupt):
        raise SetupError("Stopped. What was saved is kept; run this again to go on.") from None
    _print_next_steps(folder, interview.missing)
    if interview.refused:
        raise SetupError(f"Fix {' and '.join(interview.refused)}, then run this again.")


def _print_next_steps(folder: Path, missing: list[str]) -> None:
    from grokdesk.extras import needs_extra

    click.echo("\nNext:")
    if missing:
        click.echo(f"  Add {', '.join(missing)} to .env, or run this again.")
    if folder.resolve() != Path.cwd():
        click.echo(f"  cd {shlex.quote(str(folder))}")
    click.echo("  grokdesk doctor --live  # check everything, in a channel that has @Grok")
    click.echo("  grokdesk run            # then mention @Grok there")
    click.echo("  pytest                  # test your actions")
    if not find_spec("pytest_asyncio"):
        click.echo(needs_extra("pytest", "testing"))
