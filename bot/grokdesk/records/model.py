"""What is sent to the model and what comes back, singly or in a batch."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from grokdesk.records.common import Attachment, Json

# Among an item's `copy_of`, these say who may see it. Unlike `private`, they close no way out.
MEMBERS_ONLY = "members-only"  # it is left out of any request whose reply a guest may see
PERSONAL = "personal"  # it is the asker's own, so sharing the answer asks them first


@dataclass(frozen=True)
class ToolCall:
    """A call as the model wrote it."""

    id: str
    name: str
    arguments: str

    @property
    def is_whole(self) -> bool:
        """Whether its arguments are valid JSON. They are not if the model was cut off."""
        try:
            json.loads(self.arguments)
        except (ValueError, RecursionError):
            return False
        return True


@dataclass(frozen=True)
class OutputFile:
    """A file that the model's code made, which is still at the provider."""

    id: str
    name: str


@dataclass(frozen=True)
class Item:
    """One entry in a thread's transcript. A note is a message from our code to the model."""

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
    messages: tuple[str, ...] = ()  # the chat messages that it holds, so each is read once
    remarks: tuple[str, ...] = ()  # for the footer of the turn that read it
    attachments: tuple[Attachment, ...] = ()
    read_until: str = ""  # a question's own time in the chat, if its thread was read up to there
    copy_of: tuple[str, ...] = ()  # for a linked message: the erasures that must reach this copy
    cited: tuple[str, ...] = ()  # the URLs of a result's citations, which our own code made
    fetched_from: str = ""  # for a note: the source whose rule says who may see it
    model: str = ""  # assistant: the model that wrote it
    written_at: float = field(default=0, compare=False)  # assistant
    files: tuple[OutputFile, ...] = ()  # assistant: those that its code made


@dataclass(frozen=True)
class Function:
    """An action's definition, as it is sent to the model."""

    name: str
    description: str
    parameters: Json

    @cached_property
    def schema(self) -> str:
        return json.dumps(self.parameters)

    def described(self, description: str) -> "Function":
        """A copy with another description, which shares the cached `schema`."""
        copy = replace(self, description=description)
        vars(copy)["schema"] = self.schema
        return copy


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
    agent_count: Literal[4, 16] | None = None  # only for a multi-agent model
    keeps_files: bool = False  # ask for the files that code execution makes


@dataclass
class Usage:
    """What a request has used so far. It is updated in place, so it survives a broken stream."""

    started: bool = False  # the model may have worked, so the request may be billed
    response_id: str = ""
    input_tokens: int = 0
    cached_tokens: int = 0  # those of the input that came from the cache
    output_tokens: int = 0  # reasoning included
    context_tokens: int = 0  # the conversation's size with this answer in it, where that is known
    is_refused: bool = False  # for its content, which has a fee
    ticks: int | None = None  # the cost, where the provider reports one
    server_calls: list[tuple[str, ToolCall]] = field(default_factory=list)  # with the tool's name
    # Checked after each chunk. If true, the request is cancelled and keeps its partial answer.
    is_over_limit: Callable[[], bool] = field(default=lambda: False, repr=False, compare=False)


@dataclass(frozen=True)
class Completion:
    """The model's answer to one prompt."""

    item: Item
    cut_short: bool = False  # the model hit a length or time limit
    over_limit: bool = False  # it was cancelled for its cost


@dataclass(frozen=True)
class BatchStatus:
    """A batch's counters. With nothing pending it is done, unless nothing has been added yet."""

    requests: int = 0
    pending: int = 0
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0  # these may still turn into successes, seconds later
    ticks: int = 0  # the cost so far, which may lag behind the results
    is_cancelled: bool = False  # by us or by the provider
    reason: str = ""  # the provider's words, if it was the one to cancel


@dataclass(frozen=True)
class BatchResult:
    """How one request of a batch ended: with an item, or else with an error."""

    id: str
    item: Item | None = None
    usage: Usage = field(default_factory=Usage)
    cut_short: bool = False
    error: str = ""  # worded for users
    passing: bool = False  # a temporary error: the same prompt may work under a new id
    cancelled: bool = False


@dataclass(frozen=True)
class BatchPage:
    results: tuple[BatchResult, ...]
    next: str = ""  # the token of the following page, if there is one
