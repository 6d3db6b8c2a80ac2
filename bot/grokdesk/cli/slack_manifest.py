"""`grokdesk slack-manifest`."""

import json

import click


@click.command()
@click.option(
    "--request-url",
    metavar="URL",
    help="Use HTTP instead of Socket Mode, at this public https://…/slack/events address.",
)
def slack_manifest(request_url: str | None) -> None:
    """Print the Slack app's manifest, and a link that creates the app."""
    from grokdesk.config import Environment, ManifestFile
    from grokdesk.slack.app_manifest import PASTE_INSTEAD, app_manifest, create_link

    app = app_manifest(ManifestFile.open(Environment.load()).current, request_url)
    click.echo(json.dumps(app, indent=2))
    click.echo(f"\nCreate the app by opening:\n{create_link(app)}", err=True)
    click.echo(f"\n{PASTE_INSTEAD} the JSON above.", err=True)
