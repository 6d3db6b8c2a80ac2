"""Runs the playground until it is interrupted."""

import asyncio
import logging
import threading
import webbrowser

import click

from grokdesk import logs
from grokdesk.config import Environment
from grokdesk.demo.playground.server import serving
from grokdesk.demo.playground.studio import open_studio
from grokdesk.demo.terminal import about_the_model


async def launch(environment: Environment, port: int, *, browser: bool) -> None:
    async with open_studio(environment) as studio, serving(studio, port) as server:
        # The bot's errors send people to its log, so its warnings are printed.
        logs.configure(studio.manifest.secrets.redact)
        logging.disable(logging.INFO)
        click.echo(f"Grokdesk playground: {server.url}\n")
        click.echo(about_the_model(environment))
        click.echo(f"Slack is a stand-in, but your own actions really run: {studio.folder}")
        click.echo("Press Ctrl-C to stop.")
        if browser:
            # Some browsers do not return until they are closed.
            url = server.single_use_url()
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        await asyncio.Event().wait()
