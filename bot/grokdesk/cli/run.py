"""`grokdesk run`."""

import click


@click.command()
def run() -> None:
    """Start the bot for a real workspace."""
    import asyncio

    asyncio.run(_until_signalled())


async def _until_signalled() -> None:
    import asyncio
    import signal

    from grokdesk import logs
    from grokdesk.app import running
    from grokdesk.config import Environment, ManifestFile

    environment = Environment.load()
    manifest_file = ManifestFile.open(environment)
    logs.configure(manifest_file.secrets.redact)
    async with running(environment, manifest_file):
        stopping, signals = asyncio.Event(), (signal.SIGINT, signal.SIGTERM)
        for number in signals:
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        await stopping.wait()
        # A second signal ends the process at once. The journal keeps what is unfinished.
        for number in signals:
            signal.signal(number, signal.SIG_DFL)
