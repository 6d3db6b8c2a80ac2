"""Runs heavy work on a file in a process of its own.

A thread would share the interpreter's lock with everyone's answers, could not be stopped, and
would leave its libraries and its memory in the bot.
"""

import asyncio
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from subprocess import PIPE
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

MAX_AT_ONCE = 2  # for each function, so that a short call does not queue behind another kind
MAX_MEMORY_BYTES = 1500 * 2**20
MAX_CPU_SECONDS = 600
GC_THRESHOLD = 50_000  # at Python's own, half the time of building a large tree goes on walking it


async def run_in_process(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `asyncio.to_thread`, for an importable function whose values can be pickled.

    Cancelling ends the process. Raises MemoryError if it is ended for its memory or CPU time.
    """
    async with _slots(asyncio.get_running_loop(), function):
        request = pickle.dumps(partial(function, *args, **kwargs))
        # -P, or a file in the bot's folder could stand in for a library.
        command = (sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()")
        process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
        try:
            reply, _ = await process.communicate(request)
        except BaseException:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
            raise
    if process.returncode in (-signal.SIGKILL, -signal.SIGABRT):  # Rust aborts when out of memory
        raise MemoryError(f"the worker process was ended by signal {-process.returncode}")
    if process.returncode:
        raise ChildProcessError(f"the worker process ended with status {process.returncode}")
    result: T
    result, error = pickle.loads(reply)
    if error:
        raise error
    return result


@lru_cache
def _slots(loop: object, function: object) -> asyncio.Semaphore:
    return asyncio.Semaphore(MAX_AT_ONCE)


def _serve() -> None:
    import gc
    import logging
    import resource

    # These reach the whole process group, and the bot decides what is finished before it stops.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    limits = {
        resource.RLIMIT_DATA: MAX_MEMORY_BYTES,
        resource.RLIMIT_CPU: MAX_CPU_SECONDS,
        resource.RLIMIT_CORE: 0,
    }
    for kind, limit in limits.items():
        with suppress(ValueError):  # the system's own is lower, or it has no such limit
            resource.setrlimit(kind, (limit, limit))
    # A library's complaints can quote the file, and would bypass the log's masking.
    logging.captureWarnings(True)
    logging.disable()
    gc.set_threshold(GC_THRESHOLD)
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    reply: tuple[object, Exception | None]
    try:
        reply = pickle.load(sys.stdin.buffer)(), None
    except Exception as error:
        error.add_note("".join(traceback.format_tb(error.__traceback__)))
        reply = None, error.with_traceback(None)
    pickle.dump(reply, replies)
