"""`grokdesk run`."""

import click

MAX_STOP_SECONDS = 30
LARGE_BLOCK_BYTES = 2**20
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h


@click.command()
def run() -> None:
    """Start the bot for a real workspace."""
    import asyncio

    _return_large_blocks()
    asyncio.run(_until_signalled())


def _return_large_blocks() -> None:
    """Or glibc, once it has seen a large file, keeps hundreds of megabytes for the next."""
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES)
        mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BLOCK_BYTES)


async def _until_signalled() -> None:
    import asyncio
    import gc
    import signal
    from contextlib import suppress

    from grokdesk import logs
    from grokdesk.app import running
    from grokdesk.config import Environment, ManifestFile

    environment = Environment.load()
    manifest_file = ManifestFile.open(environment)
    logs.configure(manifest_file.secrets.redact)
    signals = signal.SIGINT, signal.SIGTERM

    async def serve() -> None:
        async with running(environment, manifest_file):
            gc.freeze()  # or each full collection pauses every turn, to walk the libraries again
            await asyncio.Event().wait()

    def drain() -> None:
        serving.cancel()
        # A second signal ends the process at once, and so does the alarm if an action
        # hangs. The journal keeps what is unfinished.
        for number in signals:
            signal.signal(number, signal.SIG_DFL)
        signal.alarm(MAX_STOP_SECONDS)

    # Journaled work resumes before the bot is connected, so it must be ready to drain by then.
    serving = asyncio.create_task(serve())
    for number in signals:
        asyncio.get_running_loop().add_signal_handler(number, drain)
    with suppress(asyncio.CancelledError):
        await serving
