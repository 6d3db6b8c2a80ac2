"""An answer, put together from the chunks of its stream."""

import json
from dataclasses import replace
from typing import Literal

from google.protobuf.unknown_fields import UnknownFieldSet
from xai_sdk.proto import chat_pb2, sample_pb2

from grokdesk.errors import ModelBusy
from grokdesk.grok.call_ids import are_whole, with_distinct_ids
from grokdesk.grok.failures import BROKE_OFF
from grokdesk.grok.text_filter import TextFilter
from grokdesk.ports import Progress
from grokdesk.records import Completion, Item, Step, ToolCall, Usage

CLIENT_TYPES = (chat_pb2.TOOL_CALL_TYPE_INVALID, chat_pb2.TOOL_CALL_TYPE_CLIENT_SIDE_TOOL)
TOOL_NAMES = {
    chat_pb2.TOOL_CALL_TYPE_WEB_SEARCH_TOOL: "web_search",
    chat_pb2.TOOL_CALL_TYPE_X_SEARCH_TOOL: "x_search",
    chat_pb2.TOOL_CALL_TYPE_CODE_EXECUTION_TOOL: "code_execution",
    chat_pb2.TOOL_CALL_TYPE_COLLECTIONS_SEARCH_TOOL: "collections_search",
    chat_pb2.TOOL_CALL_TYPE_MCP_TOOL: "mcp",
    chat_pb2.TOOL_CALL_TYPE_ATTACHMENT_SEARCH_TOOL: "attachment_search",
}
LIMITS = (sample_pb2.REASON_MAX_LEN, sample_pb2.REASON_MAX_CONTEXT, sample_pb2.REASON_TIME_LIMIT)
LAST_STEP_FIELDS = (18, 19)  # of a usage, unnamed in the SDK: the last step's input and output


class Answer:
    """A response is a series of numbered outputs, each from the assistant or a server tool."""

    def __init__(self, progress: Progress, usage: Usage) -> None:
        self._progress = progress
        self._usage = usage
        self._text: list[str] = []
        self._text_output = 0
        self._filter = TextFilter()
        self._last_step_tokens = 0
        self._calls: list[ToolCall] = []
        self._sources: list[str] = []
        self._opened: list[str] = []
        self._tool_of: dict[str, str] = {}  # by call id
        self._titles: dict[str, str] = {}  # the same, with the server and tool of an MCP call
        self._running: dict[str, int] = {}  # call id -> the output that made the call
        self._tool_outputs: set[int] = set()
        self._finish = sample_pb2.REASON_INVALID

    def read(self, chunk: chat_pb2.GetChatCompletionChunk) -> None:
        self._count(chunk)
        self._sources += chunk.citations
        for output in chunk.outputs:
            if output.delta.role == chat_pb2.ROLE_TOOL:
                self._tool_outputs.add(output.index)
            if output.index not in self._tool_outputs:
                self._read_assistant(output)
            for call in output.delta.tool_calls:
                if call.type not in CLIENT_TYPES:
                    self._track(call, output.index)

    @property
    def has_ended(self) -> bool:
        # A server call also ends its output with TOOL_CALLS, but then more must follow.
        midway = self._finish == sample_pb2.REASON_TOOL_CALLS and not self._calls
        return bool(self._finish) and not midway

    @property
    def is_ending(self) -> bool:
        """Whether it is too late to save anything by cancelling. A client call ends a request."""
        return self.has_ended or bool(self._calls)

    def finish(self) -> Completion:
        """The answer of a stream that ended without an error."""
        # After server tools, a response that ends in client calls may give no finish reason.
        if not (self.has_ended or are_whole(self._calls)):
            raise ModelBusy(BROKE_OFF)
        usage = self._usage
        # With server tools the token counts sum every step, so they are not the chain's size.
        single_step = 0 if self._tool_of else usage.input_tokens + usage.output_tokens
        usage.context_tokens = self._last_step_tokens or single_step
        calls = tuple(with_distinct_ids(self._calls))
        item = replace(self._close("done"), calls=calls, response_id=usage.response_id)
        return Completion(item, cut_short=self._finish in LIMITS)

    def abandon(self) -> Completion:
        """What there is of an answer that is cancelled for its cost. It cannot be continued."""
        # Citations come only in the last chunk, so the pages that it opened stand in for them.
        self._sources += self._opened
        return Completion(self._close("failed"), over_limit=True)

    def salvage(self) -> Completion | None:
        """What came of an answer that xAI then failed to store, if anything did."""
        if self.has_ended or are_whole(self._calls):
            whole = self.finish()
            return replace(whole, item=replace(whole.item, response_id=""))
        return Completion(self._close("failed"), cut_short=True) if self._text else None

    def _close(self, state: Literal["done", "failed"]) -> Item:
        self._emit(self._filter.flush())
        for call_id in list(self._running):
            self._end(call_id, state)
        return Item(
            "assistant",
            "".join(self._text),
            sources=tuple(dict.fromkeys(self._sources)),
            tools_used=tuple(dict.fromkeys(self._tool_of.values())),
        )

    def _count(self, chunk: chat_pb2.GetChatCompletionChunk) -> None:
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
        self._calls += [_as_written(call) for call in delta.tool_calls if call.type in CLIENT_TYPES]

    def _write(self, text: str, output: int) -> None:
        if output != self._text_output:
            # xAI does not promise to report the end of a call, but Grok has moved on.
            for call_id in [id_ for id_, made_in in self._running.items() if made_in < output]:
                self._end(call_id, "done")
            self._text_output = output
            self._emit(self._filter.flush())
            text = f"\n\n{text}" if self._text else text
        self._emit(self._filter.feed(text))

    def _emit(self, text: str) -> None:
        if text:
            self._text.append(text)
            self._progress.write(text)

    def _track(self, call: chat_pb2.ToolCall, output: int) -> None:
        call_id = call.id or f"{call.function.name}:{hash(call.function.arguments)}"
        if call_id not in self._tool_of:
            tool = self._tool_of[call_id] = TOOL_NAMES.get(call.type, call.function.name)
            self._running[call_id] = output
            self._usage.server_calls.append((tool, _as_written(call)))
            self._titles[call_id] = f"mcp.{call.function.name}" if tool == "mcp" else tool
            self._progress.show(Step(call_id, self._titles[call_id], "running"))
        if call_id in self._running and call.status != chat_pb2.TOOL_CALL_STATUS_IN_PROGRESS:
            completed = call.status == chat_pb2.TOOL_CALL_STATUS_COMPLETED
            self._end(call_id, "done" if completed else "failed")
            if completed and self._tool_of[call_id] == "web_search":
                self._opened += _page_of(_as_written(call))

    def _end(self, call_id: str, state: Literal["done", "failed"]) -> None:
        del self._running[call_id]
        self._progress.show(Step(call_id, self._titles[call_id], state))


def as_chunks(
    response: chat_pb2.GetChatCompletionResponse,
) -> list[chat_pb2.GetChatCompletionChunk]:
    """A whole response as a stream: a chunk an output, usage and citations last."""
    chunks = []
    for output in response.outputs:
        fields = {field.name: value for field, value in output.message.ListFields()}
        chunk = chat_pb2.GetChatCompletionChunk(id=response.id, model=response.model)
        chunk.outputs.add(
            index=output.index, finish_reason=output.finish_reason, delta=chat_pb2.Delta(**fields)
        )
        chunks.append(chunk)
    chunks = chunks or [chat_pb2.GetChatCompletionChunk(id=response.id)]
    chunks[-1].usage.CopyFrom(response.usage)
    chunks[-1].citations.extend(response.citations)
    return chunks


def _page_of(call: ToolCall) -> list[str]:
    arguments = json.loads(call.arguments) if call.is_whole else None
    url = arguments.get("url") if isinstance(arguments, dict) else None
    return [url] if isinstance(url, str) and url.startswith(("https://", "http://")) else []


def _as_written(call: chat_pb2.ToolCall) -> ToolCall:
    return ToolCall(call.id, call.function.name, call.function.arguments)
