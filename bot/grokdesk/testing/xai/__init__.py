"""A strict, scripted stand-in for xAI: real gRPC and HTTP servers on loopback."""

from grokdesk.grok.batch_results import as_chunks
from grokdesk.testing.xai.script import (
    Call,
    Fail,
    Gate,
    Part,
    Pause,
    Replay,
    Say,
    Search,
    Spend,
)
from grokdesk.testing.xai.seen import Message, Seen
from grokdesk.testing.xai.server import XaiStandIn

__all__ = [
    "Call",
    "Fail",
    "Gate",
    "Message",
    "Part",
    "Pause",
    "Replay",
    "Say",
    "Search",
    "Seen",
    "Spend",
    "XaiStandIn",
    "as_chunks",
]
