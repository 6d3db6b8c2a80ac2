"""A relay in front of xAI's stand-in, which would add its own work to a request's time."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from functools import partial

READ_BYTES = 2**16


@asynccontextmanager
async def tapped(host: str, hear: Callable[[bytes], None]) -> AsyncIterator[str]:
    """Gives the address to use in place of `host`. `hear` gets what a client sends, at once."""
    async with await asyncio.start_server(partial(_relay, host, hear), "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def _relay(
    host: str,
    hear: Callable[[bytes], None],
    from_client: asyncio.StreamReader,
    to_client: asyncio.StreamWriter,
) -> None:
    address, _, port = host.partition(":")
    from_server, to_server = await asyncio.open_connection(address, int(port))
    with suppress(asyncio.CancelledError):  # or asyncio reports it, as the benchmark's loop ends
        await asyncio.gather(_copy(from_client, to_server, hear), _copy(from_server, to_client))


async def _copy(
    source: asyncio.StreamReader,
    sink: asyncio.StreamWriter,
    hear: Callable[[bytes], None] = lambda data: None,
) -> None:
    with closing(sink), suppress(ConnectionError):
        while data := await source.read(READ_BYTES):
            hear(data)
            sink.write(data)
