"""Converts to and from xAI's gRPC messages: a prompt into a request, a stream into an answer."""

import asyncio
import json
import re
from abc import ABC, abstractmethod
from base64 import b64decode, b64encode
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, Generic, Literal, TypeVar, cast
from uuid import uuid4

from google.protobuf.unknown_fields import UnknownFieldSet
from xai_sdk import AsyncClient, tools
from xai_sdk.chat import Response, assistant, file, image, system, tool_result, user
from xai_sdk.proto import chat_pb2, sample_pb2
from xai_sdk.types import ReasoningEffort

from grokdesk.errors import ContentRefused, ModelBusy, ModelError
from grokdesk.grok.failures import BROKE_OFF, failure, silence_error
from grokdesk.grok.schemas import portable
from grokdesk.ports import Progress
from grokdesk.records import (
    Attachment,
    Completion,
    Item,
    OutputFile,
    Prompt,
    Step,
    TextBuffer,
    ToolCall,
    Usage,
    encodable,
)

Chunk = TypeVar("Chunk")

# These cut a request off. Any other error before the first chunk is a refusal, which is free.
INTERRUPTIONS = ("DEADLINE_EXCEEDED", "CANCELLED")
EMPTY = "(empty)"  # xAI refuses a message with no content

SERVER_TOOLS: dict[str, Callable[..., chat_pb2.Tool]] = {
    "web_search": tools.web_search,
    "x_search": tools.x_search,
    "code_execution": tools.code_execution,
    "collections_search": tools.collections_search,
    "mcp": tools.mcp,
}

# A batch result names the model as xAI resolved it, which may not be the name that was asked for.
# A batch keeps to one model, so it needs no check.
ANY_MODEL = "*"

ID_SUFFIX = "_grokdesk_"  # marks a call id that we had to make unique

CITATION_START = "{render_inline_citation"
MAX_CITATION_CHARACTERS = 80  # between the name and the closing brace
_INSIDE = rf"[^{{}}\n]{{0,{MAX_CITATION_CHARACTERS}}}"
CITATION_MARKUP = re.compile(rf"{re.escape(CITATION_START)}{_INSIDE}\}}")
UNCLOSED_CITATION = re.compile(rf"{re.escape(CITATION_START)}{_INSIDE}")
VISIBLE = re.compile(r"[^\s\u200b-\u200d\u2060\ufeff]")

CLIENT_TYPES = (chat_pb2.TOOL_CALL_TYPE_INVALID, chat_pb2.TOOL_CALL_TYPE_CLIENT_SIDE_TOOL)
TOOL_NAMES = {
    chat_pb2.TOOL_CALL_TYPE_WEB_SEARCH_TOOL: "web_search",
    chat_pb2.TOOL_CALL_TYPE_X_SEARCH_TOOL: "x_search",
    chat_pb2.TOOL_CALL_TYPE_CODE_EXECUTION_TOOL: "code_execution",
    chat_pb2.TOOL_CALL_TYPE_COLLECTIONS_SEARCH_TOOL: "collections_search",
    chat_pb2.TOOL_CALL_TYPE_MCP_TOOL: "mcp",
    chat_pb2.TOOL_CALL_TYPE_ATTACHMENT_SEARCH_TOOL: "attachment_search",
}
CUT_SHORT_REASONS = (
    sample_pb2.REASON_MAX_LEN,
    sample_pb2.REASON_MAX_CONTEXT,
    sample_pb2.REASON_TIME_LIMIT,
)
LAST_STEP_FIELDS = (18, 19)  # of a usage, unnamed in the SDK: the last step's input and output


def headers_for(prompt: Prompt) -> dict[str, str]:
    """Return the header that keeps a conversation on one server, since xAI's cache is there."""
    return {"x-grok-conv-id": prompt.conversation} if prompt.conversation else {}


def request_for(client: AsyncClient, prompt: Prompt) -> chat_pb2.GetCompletionsRequest:
    """Build the request for a prompt. The same prompt always gives the same request."""
    chat = client.chat.create(
        prompt.model,
        messages=_messages(prompt),
        tools=_tools(prompt),
        tool_choice=_tool_choice(prompt),
        previous_response_id=prompt.previous_response_id or None,
        store_messages=prompt.store,
        use_encrypted_content=not prompt.store,
        safety_identifier=prompt.safety_identifier or None,
        max_turns=prompt.max_turns,
        max_tokens=prompt.max_tokens,
        reasoning_effort=cast("ReasoningEffort | None", prompt.reasoning_effort),
        agent_count=prompt.agent_count,
    )
    request: chat_pb2.GetCompletionsRequest = chat.proto
    request.n = 1
    if prompt.keeps_files and any(tool.name == "code_execution" for tool in prompt.tools):
        request.include.append(chat_pb2.INCLUDE_OPTION_CODE_EXECUTION_FILES_OUTPUT)
    return request


def _messages(prompt: Prompt) -> list[chat_pb2.Message]:
    messages = []
    # A stored conversation already begins with its instructions.
    if prompt.instructions.strip() and not prompt.previous_response_id:
        messages.append(system(encodable(prompt.instructions)))
    resent = set[str]()
    for item in prompt.items:
        if encrypted := _unpack_encrypted(item, prompt):
            messages += encrypted
        elif item.role == "assistant" and item.calls:
            resent.update(call.id for call in item.calls)
            messages.append(_with_calls(item))
        elif item.role == "assistant":
            messages.append(assistant(content_of(item)))
        elif item.role == "tool":
            # A call that xAI has stored or encrypted is known only by the id that xAI gave it.
            call_id = item.answers if item.answers in resent else original_id(item.answers)
            messages.append(tool_result(content_of(item), tool_call_id=call_id or None))
        else:
            messages.append(user(content_of(item), *map(_inline, item.attachments)))
    return messages


def encodable_json(value: Any) -> Any:
    """`encodable`, for every string in a JSON value."""
    return json.loads(encodable(json.dumps(value, ensure_ascii=False)))


def arguments_of(call: ToolCall) -> str:
    """Return a call's arguments, or `{}` for broken ones, which some servers would refuse."""
    return encodable(call.arguments) if call.is_whole else "{}"


def content_of(item: Item) -> str:
    return encodable(item.text) if item.text.strip() else EMPTY


def _inline(attachment: Attachment) -> chat_pb2.Content:
    if attachment.is_image:
        return image(attachment.data_url)
    data = b64decode(attachment.data)
    return file(data=data, filename=encodable(attachment.name), mime_type=attachment.media_type)


def _with_calls(item: Item) -> chat_pb2.Message:
    message = assistant(encodable(item.text))
    for call in item.calls:
        message.tool_calls.add(
            id=call.id,
            type=chat_pb2.TOOL_CALL_TYPE_CLIENT_SIDE_TOOL,
            function=chat_pb2.FunctionCall(name=encodable(call.name), arguments=arguments_of(call)),
        )
    return message


def _tools(prompt: Prompt) -> list[chat_pb2.Tool]:
    server_tools = [
        SERVER_TOOLS[tool.name](**_encodable_options(tool.options)) for tool in prompt.tools
    ]
    return server_tools + [_function(f.name, f.description, f.schema) for f in prompt.functions]


def _tool_choice(prompt: Prompt) -> chat_pb2.ToolChoice | None:
    if prompt.tool_choice == "auto":
        return None  # the default, and xAI refuses any choice when there are no tools
    if prompt.tool_choice == "required":
        return chat_pb2.ToolChoice(mode=chat_pb2.TOOL_MODE_REQUIRED)
    return chat_pb2.ToolChoice(function_name=prompt.tool_choice)


def _encodable_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: encodable_json(value) if isinstance(value, str | list | tuple | dict) else value
        for name, value in options.items()
    }


@lru_cache(maxsize=512)  # safe to share, since a request takes a copy
def _function(name: str, description: str, schema: str) -> chat_pb2.Tool:
    parameters = json.dumps(portable(json.loads(schema)), ensure_ascii=False)
    return chat_pb2.Tool(
        function=chat_pb2.Function(
            name=encodable(name),
            description=encodable(description),
            parameters=encodable(parameters),
        )
    )


def pack_encrypted(model: str, messages: Sequence[chat_pb2.Message]) -> str:
    """Serialise a response that xAI does not store, with its encrypted state, for `Item.blob`."""
    if not any(message.encrypted_content for message in messages):
        return ""
    kept = chat_pb2.GetCompletionsRequest(model=model, messages=messages)
    return b64encode(kept.SerializeToString()).decode()


def _unpack_encrypted(item: Item, prompt: Prompt) -> Sequence[chat_pb2.Message]:
    """Return the item's messages as xAI wrote them, if this prompt can continue from them."""
    if prompt.store or item.role != "assistant":
        return ()
    if not all(call.is_whole for call in item.calls):
        return ()  # its state is good only with the broken arguments, which must not go back
    kept = chat_pb2.GetCompletionsRequest.FromString(b64decode(item.blob))
    return list(kept.messages) if kept.model in (prompt.model, ANY_MODEL) else ()


def are_complete(calls: Sequence[ToolCall]) -> bool:
    """Whether there are calls, and none of them was cut off."""
    return bool(calls) and all(call.name and call.is_whole for call in calls)


def with_distinct_ids(calls: Iterable[ToolCall]) -> Iterator[ToolCall]:
    """Give each call a unique id, since xAI may omit or repeat one."""
    taken = {""}
    for call in calls:
        suffix = f"{ID_SUFFIX}{uuid4().hex[:12]}" if call.id in taken else ""
        yield replace(call, id=call.id + suffix)
        taken.add(call.id)


def original_id(call_id: str) -> str:
    """Return the id as xAI gave it, which may be empty."""
    return call_id.partition(ID_SUFFIX)[0]


class TextFilter:
    """Drops citation markup and blank answers from streamed text."""

    def __init__(self) -> None:
        self._held = ""
        self._blank: list[str] | None = []  # all that has come, until something is visible

    def feed(self, piece: str) -> str:
        """Return what can be shown now, holding back what may yet be dropped."""
        text = self._held + piece
        start = text.rfind("{")
        tail = text[start:] if start >= 0 else ""
        self._held = (
            tail if CITATION_START.startswith(tail) or UNCLOSED_CITATION.fullmatch(tail) else ""
        )
        return self._unless_blank(CITATION_MARKUP.sub("", text.removesuffix(self._held)))

    def flush(self) -> str:
        """Return what was held back, unless it is markup that the end of the stream cut off."""
        held, self._held = self._held, ""
        return "" if held.startswith(CITATION_START) else self._unless_blank(held)

    def _unless_blank(self, text: str) -> str:
        if self._blank is None:
            return text
        self._blank.append(text)
        if not VISIBLE.search(text):
            return ""
        text, self._blank = "".join(self._blank), None
        return text


class AnswerBuilder(ABC, Generic[Chunk]):
    """Assembles an answer from a stream's chunks, reporting progress and usage as they arrive."""

    def __init__(self, progress: Progress, usage: Usage) -> None:
        self._progress = progress
        self._usage = usage
        self._text = TextBuffer()
        self._filter = TextFilter()
        self._has_chunks = False

    @abstractmethod
    def read(self, chunk: Chunk) -> None: ...

    @property
    @abstractmethod
    def is_ending(self) -> bool:
        """Whether it is too late to save any cost by cancelling."""

    @abstractmethod
    def finish(self) -> Completion:
        """Return the answer of a stream that ended without an error."""

    @abstractmethod
    def abandon(self) -> Completion:
        """Return the partial answer of a stream that is cancelled for its cost."""

    async def read_stream(self, chunks: AsyncIterable[Chunk], silence_seconds: float) -> Completion:
        """Read until the stream ends, goes silent or passes the spending limit."""
        self._usage.started = True
        stream = aiter(chunks)
        while True:
            try:
                async with asyncio.timeout(silence_seconds):
                    chunk = await anext(stream)
            except StopAsyncIteration:
                return self.finish()
            except TimeoutError:
                raise silence_error(silence_seconds, has_chunks=self._has_chunks) from None
            self._has_chunks = True
            self.read(chunk)
            if self._usage.is_over_limit() and not self.is_ending:
                return self.abandon()

    def fail(self, code: str, details: str, api_key: str) -> ModelError:
        """Return the error for a failed request, and note in its usage how it is billed."""
        error = failure(code, details, api_key)
        self._usage.started = self._has_chunks or code in INTERRUPTIONS
        self._usage.is_refused = isinstance(error, ContentRefused)
        return error

    def _emit(self, text: str) -> None:
        if text := encodable(text):
            self._text.write(text)
            self._progress.write(text)


class GrpcAnswerBuilder(AnswerBuilder[chat_pb2.GetChatCompletionChunk]):
    """A gRPC response is a series of numbered outputs, each from the assistant or a server tool."""

    def __init__(self, progress: Progress, usage: Usage, *, is_stored: bool = True) -> None:
        super().__init__(progress, usage)
        self.unstored = Response(chat_pb2.GetChatCompletionResponse(), None)
        self._is_stored = is_stored
        self._text_output = 0
        self._last_step_tokens = 0
        self._calls: list[ToolCall] = []
        self._sources: list[str] = []
        self._files: dict[str, OutputFile] = {}  # by id, since chunks may repeat them
        self._opened: list[str] = []
        self._tool_of: dict[str, str] = {}  # by call id
        self._titles: dict[str, str] = {}  # the same, with the server and tool of an MCP call
        self._running: dict[str, int] = {}  # call id -> the output that made the call
        self._tool_outputs: set[int] = set()
        self._finish = sample_pb2.REASON_INVALID

    def read(self, chunk: chat_pb2.GetChatCompletionChunk) -> None:
        self._update_usage(chunk)
        if not self._is_stored:
            self._usage.response_id = ""  # there is nothing to continue or delete
            self.unstored.process_chunk(chunk)
        self._sources += chunk.citations
        for made in chunk.output_files:
            self._files[made.file_id] = OutputFile(made.file_id, made.name)
        for output in chunk.outputs:
            if output.delta.role == chat_pb2.ROLE_TOOL:
                self._tool_outputs.add(output.index)
            if output.index not in self._tool_outputs:
                self._read_assistant(output)
            for call in output.delta.tool_calls:
                if call.type not in CLIENT_TYPES:
                    self._track_server_call(call, output.index)

    @property
    def has_ended(self) -> bool:
        # A server call also ends its output with TOOL_CALLS, but then more must follow.
        midway = self._finish == sample_pb2.REASON_TOOL_CALLS and not self._calls
        return bool(self._finish) and not midway

    @property
    def is_ending(self) -> bool:
        return self.has_ended or bool(self._calls)  # a client call ends a request

    def finish(self) -> Completion:
        # After server tools, a response that ends in client calls may give no finish reason.
        if not (self.has_ended or are_complete(self._calls)):
            raise ModelBusy(BROKE_OFF)
        usage = self._usage
        # With server tools the token counts sum every step, so they overstate the context.
        single_step = 0 if self._tool_of else usage.input_tokens + usage.output_tokens
        usage.context_tokens = self._last_step_tokens or single_step
        calls = tuple(with_distinct_ids(self._calls))
        item = replace(self._close("done"), calls=calls, response_id=usage.response_id)
        return Completion(item, cut_short=self._finish in CUT_SHORT_REASONS)

    def abandon(self) -> Completion:
        # Citations come only in the last chunk, so the pages that it opened stand in for them.
        self._sources += self._opened
        return Completion(self._close("failed"), over_limit=True)

    def salvage(self) -> Completion | None:
        """Return whatever arrived of an answer that xAI then failed to store."""
        if self.has_ended or are_complete(self._calls):
            whole = self.finish()
            return replace(whole, item=replace(whole.item, response_id=""))
        return Completion(self._close("failed"), cut_short=True) if self._text else None

    def _close(self, state: Literal["done", "failed"]) -> Item:
        self._emit(self._filter.flush())
        for call_id in list(self._running):
            self._end_server_call(call_id, state)
        return Item(
            "assistant",
            str(self._text),
            sources=tuple(dict.fromkeys(self._sources)),
            tools_used=tuple(dict.fromkeys(self._tool_of.values())),
            files=tuple(self._files.values()),
        )

    def _update_usage(self, chunk: chat_pb2.GetChatCompletionChunk) -> None:
        # The figures are running totals, but a tool's chunk leaves its tokens at zero.
        usage, total = self._usage, chunk.usage
        usage.response_id = chunk.id or usage.response_id
        usage.input_tokens = max(usage.input_tokens, total.prompt_tokens)
        usage.cached_tokens = max(usage.cached_tokens, total.cached_prompt_text_tokens)
        usage.output_tokens = max(
            usage.output_tokens, total.completion_tokens + total.reasoning_tokens
        )
        if total.HasField("cost_in_usd_ticks"):
            usage.ticks = max(usage.ticks or 0, total.cost_in_usd_ticks)
        fields = UnknownFieldSet(total)
        unnamed = {fields[n].field_number: fields[n].data for n in range(len(fields))}
        counts = [unnamed.get(number) for number in LAST_STEP_FIELDS]
        last_step = sum(count for count in counts if isinstance(count, int))
        self._last_step_tokens = last_step or self._last_step_tokens

    def _read_assistant(self, output: chat_pb2.CompletionOutputChunk) -> None:
        delta = output.delta
        if delta.content or delta.tool_calls or output.finish_reason:
            self._finish = output.finish_reason
        if delta.content:
            self._write(delta.content, output.index)
        self._calls += [_tool_call(call) for call in delta.tool_calls if call.type in CLIENT_TYPES]

    def _write(self, text: str, output: int) -> None:
        if output != self._text_output:
            # xAI does not promise to report the end of a call, but Grok has moved on.
            for call_id in [id_ for id_, made_in in self._running.items() if made_in < output]:
                self._end_server_call(call_id, "done")
            self._text_output = output
            self._emit(self._filter.flush())
            text = f"\n\n{text}" if self._text else text
        self._emit(self._filter.feed(text))

    def _track_server_call(self, call: chat_pb2.ToolCall, output: int) -> None:
        call_id = call.id or f"{call.function.name}:{hash(call.function.arguments)}"
        if call_id not in self._tool_of:
            tool = self._tool_of[call_id] = TOOL_NAMES.get(call.type, call.function.name)
            self._running[call_id] = output
            self._usage.server_calls.append((tool, _tool_call(call)))
            self._titles[call_id] = f"mcp.{call.function.name}" if tool == "mcp" else tool
            self._progress.show(Step(call_id, self._titles[call_id], "running"))
        if call_id in self._running and call.status != chat_pb2.TOOL_CALL_STATUS_IN_PROGRESS:
            completed = call.status == chat_pb2.TOOL_CALL_STATUS_COMPLETED
            self._end_server_call(call_id, "done" if completed else "failed")
            if completed and self._tool_of[call_id] == "web_search":
                self._opened += _opened_page(_tool_call(call))

    def _end_server_call(self, call_id: str, state: Literal["done", "failed"]) -> None:
        del self._running[call_id]
        self._progress.show(Step(call_id, self._titles[call_id], state))


def _opened_page(call: ToolCall) -> list[str]:
    arguments = json.loads(call.arguments) if call.is_whole else None
    url = arguments.get("url") if isinstance(arguments, dict) else None
    return [url] if isinstance(url, str) and url.startswith(("https://", "http://")) else []


def _tool_call(call: chat_pb2.ToolCall) -> ToolCall:
    return ToolCall(call.id, call.function.name, call.function.arguments)
