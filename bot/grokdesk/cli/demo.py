"""`grokdesk demo`."""

import os
import sys
from contextlib import suppress

import click

PROXY_VARIABLES = ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY")


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="The page's port. Default: a free one.")
@click.option("--no-browser", is_flag=True, help="Print the page's address, and do not open it.")
@click.option("--terminal", is_flag=True, help="Play the stories in the terminal instead.")
def demo(port: int | None, no_browser: bool, terminal: bool) -> None:
    """Try the bot in your browser, with no account.

    With no terminal attached and no option, it plays the stories and exits.
    """
    wants_page = port is not None or no_browser
    if terminal and wants_page:
        raise click.UsageError("--terminal opens no page, so it takes no other option.")
    _isolate()

    import asyncio
    import logging

    from grokdesk import logs
    from grokdesk.config import Environment
    from grokdesk.demo.playground.launch import launch
    from grokdesk.demo.terminal import show

    # The bot reports its failures in the thread, which is on the screen.
    logs.configure(redact=str)
    logging.disable()
    interactive = sys.stdin.isatty() and sys.stdout.isatty()
    environment = Environment.load()
    with suppress(KeyboardInterrupt):
        if wants_page or (interactive and not terminal):
            asyncio.run(launch(environment, port or 0, browser=interactive and not no_browser))
        else:
            if not environment.key_is_xais:  # the stories need xAI's own tools
                click.echo("XAI_API_KEY is for the server at XAI_BASE_URL, so it is not used here.")
                environment = environment.model_copy(update={"xai_api_key": None})
            asyncio.run(show(environment, interactive=interactive))


def _isolate() -> None:
    """Remove the environment variables that the SDKs would otherwise pick up."""
    for name in PROXY_VARIABLES:
        # Slack's SDK would send loopback traffic to a proxy, which only real Grok may need.
        if proxy := os.environ.pop(name, ""):
            os.environ.setdefault("grpc_proxy", proxy)
    for name in [name for name in os.environ if name.startswith("SLACK_")]:
        del os.environ[name]
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
