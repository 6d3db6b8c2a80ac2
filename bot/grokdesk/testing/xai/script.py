"""The parts that a scripted response is made of."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import grpc
from xai_sdk.proto import chat_pb2

DEFAULT_USD = 0.001
PATIENCE_SECONDS = 20


@dataclass(frozen=True)
class Say:
    """Text, cut into chunks of `chunk_size` characters, or a list of the exact chunks."""

    text: str | Sequence[str]
    _: KW_ONLY
    sources: Sequence[str] = ()
    chunk_size: int = 40

    @property
    def chunks(self) -> Sequence[str]:
        if not isinstance(self.text, str):
            return self.text
        size = self.chunk_size
        return [self.text[start : start + size] for start in range(0, len(self.text), size)]


@dataclass(frozen=True)
class Call:
    """A call to a function, offered or not. A string of arguments is sent as it is."""

    name: str
    arguments: Mapping[str, Any] | str = "{}"
    id: str | None = None


@dataclass(frozen=True)
class Fail:
    """End the response with an error."""

    code: grpc.StatusCode
    details: str = ""


@dataclass(frozen=True)
class Spend:
    """A chunk with no text, from which on the tokens so far are reported to cost `usd`."""

    usd: float


@dataclass(frozen=True)
class Pause:
    seconds: float

    async def hold(self) -> None:
        await asyncio.sleep(self.seconds)


class Gate:
    """Parks the stream until it is released or the client cancels the RPC."""

    def __init__(self) -> None:
        self._reached = asyncio.Event()
        self._released = asyncio.Event()
        self._cancelled = asyncio.Event()

    async def reached(self) -> None:
        await asyncio.wait_for(self._reached.wait(), PATIENCE_SECONDS)

    async def cancelled(self) -> None:
        await asyncio.wait_for(self._cancelled.wait(), PATIENCE_SECONDS)

    def release(self) -> None:
        self._released.set()

    async def hold(self) -> None:
        self._reached.set()
        try:
            await self._released.wait()
        except asyncio.CancelledError:
            self._cancelled.set()
            raise


@dataclass(frozen=True)
class Search:
    """A use of any server tool. `during` holds the stream while the tool is at work."""

    query: str
    sources: Sequence[str] = ()
    tool: str = "web_search"
    _: KW_ONLY
    function: str = ""  # for MCP, "label.tool"
    url: str = ""  # the page that it opens, in place of a search
    output: str = ""
    files: Sequence[tuple[str, bytes]] = ()  # what code execution makes, with their names
    failed: bool = False
    usd: float = 0  # its fee, which only the last chunk reports
    tokens: int = 0  # what it read. If any, the next step's whole input is counted again
    during: Gate | Pause | None = None


@dataclass(frozen=True)
class Replay:
    """Chunks sent as they are, but for the response id. They bring their own ending."""

    chunks: Sequence[chat_pb2.GetChatCompletionChunk]


Part = Say | Call | Search | Fail | Gate | Pause | Replay | Spend


@dataclass(frozen=True)
class Script:
    parts: Sequence[Part]
    usd: float | None = DEFAULT_USD
    reasoning_tokens: int = 0
    finish: str | None = "REASON_STOP"
    cached_tokens: int = 0
