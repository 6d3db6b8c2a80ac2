"""A relay in front of xAI's stand-in, which notes when the kernel got each piece of a request.

The stand-ins share one event loop, so a time taken as they read would include their own work.
"""

import asyncio
import socket
import struct
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from grokdesk.core.background import in_background

Hear = Callable[[bytes, float], None]

READ_BYTES = 2**16
SO_TIMESTAMPNS = 35  # Linux's, which the socket module does not name
TIMESPEC = struct.Struct("ll")


@asynccontextmanager
async def tapped(host: str, hear: Hear) -> AsyncIterator[str]:
    """Gives the address to use in place of `host`. `hear` gets a `perf_counter` time."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        listener.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        async with in_background(_serve(listener, host, hear)):
            yield f"127.0.0.1:{listener.getsockname()[1]}"


async def _serve(listener: socket.socket, host: str, hear: Hear) -> None:
    async with asyncio.TaskGroup() as relays:
        while True:
            client, _ = await asyncio.get_running_loop().sock_accept(listener)
            relays.create_task(_relay(client, host, hear))


async def _relay(client: socket.socket, host: str, hear: Hear) -> None:
    loop = asyncio.get_running_loop()
    address, _, port = host.partition(":")
    from_server, to_server = await asyncio.open_connection(address, int(port))

    def pass_on() -> None:
        with suppress(ConnectionError):
            data, stamps, _, _ = client.recvmsg(READ_BYTES, socket.CMSG_SPACE(TIMESPEC.size))
            for _, _, stamp in stamps:
                seconds, nanoseconds = TIMESPEC.unpack(stamp)
                hear(data, time.perf_counter() - (time.time() - seconds - nanoseconds / 1e9))
            if data:
                return to_server.write(data)
        loop.remove_reader(client)
        return to_server.close()

    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    loop.add_reader(client, pass_on)
    try:
        with suppress(ConnectionError):
            while data := await from_server.read(READ_BYTES):
                await loop.sock_sendall(client, data)
    finally:
        loop.remove_reader(client)
        client.close()
        to_server.close()
