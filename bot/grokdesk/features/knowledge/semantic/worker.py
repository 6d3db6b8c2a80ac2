"""Keeps the embedding model in a process of its own, at a low priority.

In the bot's process, loading a model would hold the interpreter's lock for half a second, and a
download could not be stopped.
"""

import asyncio
import os
import pickle
import signal
import struct
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from subprocess import PIPE
from typing import TYPE_CHECKING, Any, BinaryIO, Self, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"

LIBRARIES = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers")
NICENESS = 5
# -P, or a file in the bot's folder could stand in for a library.
_COMMAND = (sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()")
_LENGTH = struct.Struct("!I")


class ModelError(Exception):
    """The model cannot be used. The message says why."""


@dataclass(frozen=True)
class Profile:
    """What is known of a model once it is loaded."""

    fingerprint: str  # vectors from models with different ones cannot be compared
    centre: Vectors  # what its vectors share, whatever they mean
    baseline: float  # the cosine of unrelated texts: near 0 for some models, and 0.7 for others


class Worker:
    """One model's process, which takes calls in the order in which they come."""

    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()

    async def load(self, name: str, base: Path) -> Profile:
        """Start, with a folder under `base` or else a Hugging Face model of this name."""
        self._process = await asyncio.create_subprocess_exec(*_COMMAND, stdin=PIPE, stdout=PIPE)
        profile: Profile = await self._call("load", name, base)
        return profile

    async def embed(self, texts: Sequence[str]) -> Vectors:
        vectors: Vectors = await self._call("embed", texts)
        return vectors

    async def embed_query(self, text: str) -> "Vectors | None":
        vector: Vectors | None = await self._call("embed_query", text)
        return vector

    def check(self) -> None:
        """Raise ModelError if the process has ended."""
        if self._process and self._process.returncode is not None:
            raise ModelError(f"its process ended with status {self._process.returncode}")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if process := self._process:
            with suppress(ProcessLookupError):
                process.kill()
            async with self._turn:
                await process.communicate()

    async def _call(self, *request: object) -> Any:
        # Shielded, or a cancelled call would leave its reply for the next one to read.
        result, problem = await asyncio.shield(self._exchange(request))
        if problem:
            raise ModelError(problem)
        return result

    async def _exchange(self, request: object) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout
        async with self._turn:
            try:
                process.stdin.write(pickle.dumps(request))
                [size] = _LENGTH.unpack(await process.stdout.readexactly(_LENGTH.size))
                return pickle.loads(await process.stdout.readexactly(size))
            except (asyncio.IncompleteReadError, OSError):
                return None, f"its process ended with status {await process.wait()}"


def has_libraries() -> bool:
    return all(map(find_spec, LIBRARIES))


def load_problem(name: str, base: Path) -> str:
    """Load a model once, and say why that fails, or ""."""
    request = pickle.dumps(("load", name, base))
    done = subprocess.run(_COMMAND, input=request, stdout=PIPE, check=False)
    if not done.stdout:
        return f"its process ended with status {done.returncode}"
    return str(pickle.loads(done.stdout[_LENGTH.size :])[1])


def _serve() -> None:
    # These reach the whole process group. The worker ends when the bot closes its input.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    os.nice(NICENESS)
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"  # which would break up the log
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must stay out of the replies
    with suppress(EOFError, BrokenPipeError):
        _answer(sys.stdin.buffer, replies)


def _answer(requests: BinaryIO, replies: BinaryIO) -> None:
    embedder = None
    while True:
        method, *args = pickle.load(requests)
        try:
            if method == "load":
                from grokdesk.features.knowledge.semantic.model import Embedder, find_model

                embedder = Embedder(find_model(*args))
                reply = pickle.dumps((embedder.profile, ""))
            else:
                reply = pickle.dumps((getattr(embedder, method)(*args), ""))
        except Exception as error:
            reply = pickle.dumps((None, str(error).strip().partition("\n")[0] or repr(error)))
        replies.write(_LENGTH.pack(len(reply)) + reply)
        replies.flush()
