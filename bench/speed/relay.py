"""A loopback relay that puts PostgreSQL at a distance, in a process of its own."""

import asyncio
import selectors
import sys
from asyncio.subprocess import PIPE
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

ROUND_TRIP_SECONDS = 0.002
HOST = "127.0.0.1"


@asynccontextmanager
async def at_a_distance(url: str) -> AsyncIterator[str]:
    """Yield a URL that reaches the same loopback server, with a delay on every round trip."""
    port = urlsplit(url).port
    relay = await asyncio.create_subprocess_exec(sys.executable, __file__, str(port), stdout=PIPE)
    try:
        assert relay.stdout
        yield url.replace(f"{HOST}:{port}", f"{HOST}:{int(await relay.stdout.readline())}")
    finally:
        relay.kill()
        await relay.wait()


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    loop = asyncio.get_running_loop()
    with suppress(ConnectionError):
        while data := await source.read(1 << 16):
            if delay:
                loop.call_later(delay, sink.write, data)
            else:
                sink.write(data)
                await sink.drain()
    loop.call_later(delay, sink.close)


async def _serve(port: int) -> None:
    async def relay(requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        try:
            replies, server = await asyncio.open_connection(HOST, port)
        except ConnectionError:
            client.close()
        else:  # the whole delay is on the way there, which takes half as many timers
            await asyncio.gather(
                _copy(requests, server, ROUND_TRIP_SECONDS), _copy(replies, client, 0)
            )

    listener = await asyncio.start_server(relay, HOST, 0)
    sys.stdout.write(f"{listener.sockets[0].getsockname()[1]}\n")
    sys.stdout.flush()
    await listener.serve_forever()


if __name__ == "__main__":
    # Not epoll, which rounds every wait up to a whole millisecond.
    asyncio.SelectorEventLoop(selectors.SelectSelector()).run_until_complete(
        _serve(int(sys.argv[1]))
    )
