"""The `grokdesk` command.

A feature adds subcommands by defining click commands in its `cli.py` (or `cli/__init__.py`).
Every subcommand imports what it needs inside its function, so that --help is quick.
"""

from typing import Any

import click

from grokdesk.cli.audit import audit
from grokdesk.cli.backup import backup
from grokdesk.cli.demo import demo
from grokdesk.cli.doctor import doctor
from grokdesk.cli.evaluate import evaluate
from grokdesk.cli.forget import forget
from grokdesk.cli.init import init
from grokdesk.cli.migrate import migrate
from grokdesk.cli.run import run
from grokdesk.cli.slack_manifest import slack_manifest
from grokdesk.cli.usage import usage
from grokdesk.discovery import feature_modules
from grokdesk.errors import SetupError, StoreUnavailable


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (SetupError, StoreUnavailable) as error:
            raise click.ClickException(str(error)) from error


def feature_commands() -> list[click.Command]:
    """The commands in features/*/cli, except those that belong to a group."""
    values = [value for module in feature_modules("cli") for value in vars(module).values()]
    groups = [value for value in values if isinstance(value, click.Group)]
    nested = [command for group in groups for command in group.commands.values()]
    return [value for value in values if isinstance(value, click.Command) and value not in nested]


CORE_COMMANDS = [
    audit,
    backup,
    demo,
    doctor,
    evaluate,
    forget,
    init,
    migrate,
    run,
    slack_manifest,
    usage,
]


@click.group(cls=_Group, commands=[*CORE_COMMANDS, *feature_commands()])
@click.version_option(package_name="grokdesk")
def main() -> None:
    """A self-hosted Slack teammate on xAI's Grok."""
