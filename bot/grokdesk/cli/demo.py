"""`grokdesk demo`."""

import os
import sys
from contextlib import suppress

import click

PROXY_VARIABLES = ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY")


@click.command()
def demo() -> None:
    """Try the bot in the terminal, with no account."""
    _isolate()

    import asyncio
    import logging

    from grokdesk import logs
    from grokdesk.config import Environment
    from grokdesk.demo.terminal import show

    # The bot tells of its failures in the thread, which is on the screen.
    logs.configure(redact=str)
    logging.disable()
    interactive = sys.stdin.isatty() and sys.stdout.isatty()
    with suppress(KeyboardInterrupt):
        asyncio.run(show(Environment.load(), interactive=interactive))


def _isolate() -> None:
    """Hide what the SDKs would read from the environment by themselves."""
    for name in PROXY_VARIABLES:
        # Slack's SDK would send loopback traffic to a proxy, which only real Grok may need.
        if proxy := os.environ.pop(name, ""):
            os.environ.setdefault("grpc_proxy", proxy)
    for name in [name for name in os.environ if name.startswith("SLACK_")]:
        del os.environ[name]
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
