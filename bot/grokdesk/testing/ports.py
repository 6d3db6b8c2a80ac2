"""Chooses a port for a server whose address must be known before it starts."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def reserved_port() -> Iterator[int]:
    """A free port that a loopback server can listen on, and the system gives to nobody else."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # It never listens. macOS would not share the port if this were the server's own address.
        holder.bind(("", 0))
        yield holder.getsockname()[1]
