"""Keeps a second bot off a database file. Commands that only use the store do not take it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from grokdesk.errors import SetupError
from grokdesk.store.location import is_postgres


@contextmanager
def exclusive_lock(location: str) -> Iterator[None]:
    """Hold a lock that the system frees when the process ends, however it ends."""
    if is_postgres(location):  # any number may share it
        yield
        return
    database = Path(os.path.realpath(location))
    with ExitStack() as stack:
        try:
            # A file of its own: closing a second handle on the database would drop SQLite's locks.
            lock = os.open(f"{database}.lock", os.O_RDWR | os.O_CREAT, 0o600)
            stack.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(
                f"Another Grokdesk is already running on {database}. "
                "Stop it first, or give this one its own GROKDESK_DATABASE."
            ) from None
        except OSError as error:
            raise SetupError(f"Cannot open the database {database}: {error}") from error
        yield
