"""Asking, showing progress and writing files. Cells are shown as text, never as markup."""

import asyncio
import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

INCOMPLETE = 3


def printable(text: str) -> str:
    """Replace control characters, so that a cell cannot send escape codes to the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def say(text: str) -> None:
    click.echo(printable(text))


def require_terminal() -> None:
    if not sys.stdin.isatty():
        raise click.UsageError("There is no terminal to ask at. Pass --yes to go ahead unasked.")


def confirm() -> bool:
    # Otherwise asyncio takes Ctrl-C as a request to cancel, and the question goes on waiting.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return click.confirm("Go ahead?")
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[int], None]]:
    console = Console(stderr=True)
    columns = *Progress.get_default_columns()[:3], MofNCompleteColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Rows", total=total)
        yield lambda ended: progress.update(bar, completed=ended)


def resume_command(id_: str, output: Path) -> str:
    return shlex.join(["grokdesk", "batch", "resume", id_, "--output", str(output)])


@contextmanager
def resumable(id_: str, output: Path) -> Iterator[None]:
    """On Ctrl-C, print how to resume or cancel."""
    try:
        yield
    except asyncio.CancelledError:
        click.echo(
            "\nInterrupted. Nothing is lost, and xAI goes on with the rows that it has.\n"
            f"To carry on: {resume_command(id_, output)}\n"
            f"To stop:     grokdesk batch cancel {shlex.quote(id_)}",
            err=True,
        )
        raise


def check_writable(output: Path) -> None:
    if output.exists() and not output.is_file():
        raise click.BadParameter(f"{output} is not an ordinary file.", param_hint="--output")
    try:
        with TemporaryDirectory(dir=output.parent, prefix=".") as folder:
            Path(folder, output.name).touch()
    except OSError as error:
        fault = f"cannot write {output}: {error.strerror}."
        raise click.BadParameter(fault, param_hint="--output") from None
