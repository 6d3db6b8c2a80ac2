"""The plain data that every layer shares."""

from grokdesk.records.attachments import Attachment
from grokdesk.records.batches import BatchPage, BatchResult, BatchStatus
from grokdesk.records.chat import Button, Excerpt, Footer, Notice
from grokdesk.records.model import (
    Completion,
    Function,
    Item,
    Prompt,
    ServerTool,
    Step,
    ToolCall,
    Usage,
)
from grokdesk.records.money import TICKS_PER_USD, to_ticks, usd
from grokdesk.records.places import HIDDEN, Channel, Person, ThreadRef
from grokdesk.records.work import Approval, Call, CallState, Json, Outcome, Report, Request

__all__ = [
    "HIDDEN",
    "TICKS_PER_USD",
    "Approval",
    "Attachment",
    "BatchPage",
    "BatchResult",
    "BatchStatus",
    "Button",
    "Call",
    "CallState",
    "Channel",
    "Completion",
    "Excerpt",
    "Footer",
    "Function",
    "Item",
    "Json",
    "Notice",
    "Outcome",
    "Person",
    "Prompt",
    "Report",
    "Request",
    "ServerTool",
    "Step",
    "ThreadRef",
    "ToolCall",
    "Usage",
    "to_ticks",
    "usd",
]
