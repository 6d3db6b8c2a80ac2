"""The `grokdesk` command. Each subcommand imports what it needs, so that --help is quick."""

from typing import Any

import click

from grokdesk.cli.audit import audit
from grokdesk.cli.backup import backup
from grokdesk.cli.demo import demo
from grokdesk.cli.doctor import doctor
from grokdesk.cli.forget import forget
from grokdesk.cli.init import init
from grokdesk.cli.migrate import migrate
from grokdesk.cli.run import run
from grokdesk.cli.slack_manifest import slack_manifest
from grokdesk.cli.usage import usage
from grokdesk.errors import SetupError, StoreUnavailable
from grokdesk.features.table_jobs.cli import batch


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (SetupError, StoreUnavailable) as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Group,
    commands=[
        audit,
        backup,
        batch,
        demo,
        doctor,
        forget,
        init,
        migrate,
        run,
        slack_manifest,
        usage,
    ],
)
@click.version_option(package_name="grokdesk")
def main() -> None:
    """A self-hosted Slack teammate on xAI's Grok."""
