"""What goes to the model, and what comes back."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from grokdesk.records.attachments import Attachment
from grokdesk.records.work import Json


@dataclass(frozen=True)
class ToolCall:
    """A call as the model wrote it."""

    id: str
    name: str
    arguments: str

    @property
    def is_whole(self) -> bool:
        """Whether its arguments are JSON, which they are not if the model was cut off in them."""
        try:
            json.loads(self.arguments)
        except (ValueError, RecursionError):
            return False
        return True


@dataclass(frozen=True)
class Item:
    """One entry in a thread's transcript. A note is something that code tells the model."""

    role: Literal["user", "assistant", "tool", "note"]
    text: str
    author: str = ""
    calls: tuple[ToolCall, ...] = ()  # assistant: the actions that it called
    answers: str = ""  # tool: the id of the call that this is the result of
    sources: tuple[str, ...] = ()
    tools_used: tuple[str, ...] = ()  # server tools, by their names in the manifest
    private: bool = False
    response_id: str = ""
    blob: str = ""  # the model adapter's own state, opaque to everything else
    messages: tuple[str, ...] = ()  # the chat's messages that it stands for, each read only once
    remarks: tuple[str, ...] = ()  # for the receipt of the turn that read it
    attachments: tuple[Attachment, ...] = ()
    read_until: str = ""  # a question's own time in the chat, if its thread was read up to there
    copy_of: tuple[str, ...] = ()  # for a linked message: the erasures that must reach this copy


@dataclass(frozen=True)
class Function:
    """An action, as the model is told of it."""

    name: str
    description: str
    parameters: Json

    @cached_property
    def schema(self) -> str:
        return json.dumps(self.parameters)


@dataclass(frozen=True)
class ServerTool:
    """A tool that xAI runs, with its settings from the manifest."""

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Prompt:
    """One request to the model: all of the thread, or what is new since `previous_response_id`."""

    model: str
    instructions: str
    items: tuple[Item, ...]
    previous_response_id: str = ""
    functions: tuple[Function, ...] = ()
    tools: tuple[ServerTool, ...] = ()
    max_turns: int = 5
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    silence_seconds: float = 120
    api: str = "responses"
    store: bool = True  # the provider may keep the response, for the next to continue
    tool_choice: str = "auto"  # or "required", or the name of the function that must be called
    conversation: str = ""  # a stable name for its thread, by which the provider finds its cache
    safety_identifier: str = ""  # a hash of whoever asked


@dataclass
class Usage:
    """What a request has used so far. It is filled in place, so it outlives a cut stream."""

    started: bool = False  # the model may have worked, so the request may be billed
    response_id: str = ""
    input_tokens: int = 0
    cached_tokens: int = 0  # those of the input that came from the cache
    output_tokens: int = 0  # reasoning included
    context_tokens: int = 0  # the conversation's size with this answer in it, where that is known
    is_refused: bool = False  # for its content, which has a fee
    ticks: int | None = None  # the cost, where the provider reports one
    server_calls: list[tuple[str, ToolCall]] = field(default_factory=list)  # with the tool's name
    # Asked after each chunk. If so, the request is cancelled, and ends with what it has so far.
    is_over_limit: Callable[[], bool] = field(default=lambda: False, repr=False, compare=False)


@dataclass(frozen=True)
class Completion:
    item: Item
    cut_short: bool = False  # the model hit a length or time limit
    over_limit: bool = False  # it was cancelled for its cost


@dataclass(frozen=True)
class Step:
    """A tool or action at work, for the status in a reply."""

    id: str
    name: str
    state: Literal["running", "done", "failed"]
