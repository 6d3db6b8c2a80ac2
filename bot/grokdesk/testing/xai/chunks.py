"""A script as chunks, in the shapes that xAI streams."""

import json
from collections.abc import Iterator
from typing import Any
from uuid import uuid4

from xai_sdk.proto import chat_pb2

from grokdesk.records import TICKS_PER_USD
from grokdesk.testing.xai.script import Call, Fail, Gate, Pause, Replay, Say, Script, Search, Spend
from grokdesk.testing.xai.seen import Seen

Chunk = chat_pb2.GetChatCompletionChunk
CHARACTERS_PER_TOKEN = 4
FUNCTION_NAMES = {"x_search": "x_keyword_search", "attachment_search": "pdf_browse"}


class Performance:
    """Iterates over a response's chunks, and the holds and failures between them."""

    def __init__(self, script: Script, seen: Seen, files: dict[str, bytes]) -> None:
        self._files = files
        self._script = script
        self._seen = seen
        self._output = 0
        self._input_tokens = sum(len(m.text) for m in seen.history) // CHARACTERS_PER_TOKEN + 1
        self._step_tokens = self._input_tokens
        self._output_tokens = 0
        # Fees land only in the last chunk, so a cut stream reports too little: by default, half.
        self._running_usd = 0 if self._has(Spend) else (script.usd or 0) / 2

    def __iter__(self) -> Iterator[Chunk | Gate | Pause | Fail]:
        for part in self._script.parts:
            match part:
                case Say():
                    yield from (self._assistant(content=text) for text in part.chunks)
                case Call():
                    yield self._assistant(tool_calls=[_client_call(part)])
                case Search():
                    yield from self._search(part)
                case Spend():
                    self._running_usd = part.usd
                    yield self._assistant()
                case Replay():
                    yield from map(self._replayed, part.chunks)
                case _:
                    yield part
        if self._script.finish and not self._has(Replay):
            yield self._last(self._script.finish)

    def _search(self, search: Search) -> Iterator[Chunk | Gate | Pause]:
        call = chat_pb2.ToolCall(
            id=_new_call_id(),
            type=f"TOOL_CALL_TYPE_{search.tool.upper()}_TOOL",
            function=chat_pb2.FunctionCall(
                name=search.function or FUNCTION_NAMES.get(search.tool, search.tool),
                arguments=json.dumps(
                    {"url": search.url} if search.url else {"query": search.query}
                ),
            ),
        )
        yield self._assistant(tool_calls=[call])
        yield self._assistant(finish="REASON_TOOL_CALLS")
        if search.during:
            yield search.during
        call.status = (
            chat_pb2.TOOL_CALL_STATUS_FAILED
            if search.failed
            else chat_pb2.TOOL_CALL_STATUS_COMPLETED
        )
        self._output += 1
        result = self._chunk(
            chat_pb2.Delta(role="ROLE_TOOL", content=search.output, tool_calls=[call])
        )
        if chat_pb2.INCLUDE_OPTION_CODE_EXECUTION_FILES_OUTPUT in self._seen.proto.include:
            for name, content in search.files:
                self._files[file_id := f"file_{uuid4()}"] = content
                result.output_files.add(file_id=file_id, name=name)
        yield result
        self._output += 1
        if search.tokens:
            self._step_tokens += search.tokens
            self._input_tokens += self._step_tokens

    def _last(self, finish: str) -> Chunk:
        calling = finish == "REASON_STOP" and self._has(Call)
        chunk = self._assistant(finish="REASON_TOOL_CALLS" if calling else finish)
        if self._script.usd is not None:
            fees = sum(part.usd for part in self._script.parts if isinstance(part, Search))
            usd = max(self._script.usd, self._running_usd) + fees
            chunk.usage.cost_in_usd_ticks = round(usd * TICKS_PER_USD)
        for part in self._script.parts:
            if isinstance(part, Say | Search):
                chunk.citations.extend(part.sources)
        return chunk

    def _assistant(self, finish: str | None = None, **delta: Any) -> Chunk:
        chunk = self._chunk(chat_pb2.Delta(role="ROLE_ASSISTANT", **delta), finish)
        self._output_tokens += bool(delta)
        usage = chunk.usage
        usage.prompt_tokens = self._input_tokens
        usage.cached_prompt_text_tokens = self._script.cached_tokens
        usage.completion_tokens = self._output_tokens
        usage.reasoning_tokens = self._script.reasoning_tokens
        usage.total_tokens = usage.prompt_tokens + usage.completion_tokens + usage.reasoning_tokens
        return chunk

    def _chunk(self, delta: chat_pb2.Delta, finish: str | None = None) -> Chunk:
        chunk = Chunk(id=self._seen.id, model=self._seen.proto.model)
        chunk.outputs.add(index=self._output, delta=delta, finish_reason=finish)
        if self._script.usd is not None:
            chunk.usage.cost_in_usd_ticks = round(self._running_usd * TICKS_PER_USD)
        return chunk

    def _replayed(self, recorded: Chunk) -> Chunk:
        chunk = Chunk()
        chunk.CopyFrom(recorded)
        chunk.id = self._seen.id
        return chunk

    def _has(self, kind: type) -> bool:
        return any(isinstance(part, kind) for part in self._script.parts)


def _client_call(call: Call) -> chat_pb2.ToolCall:
    arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    return chat_pb2.ToolCall(
        id=_new_call_id() if call.id is None else call.id,
        type=chat_pb2.TOOL_CALL_TYPE_CLIENT_SIDE_TOOL,
        status=chat_pb2.TOOL_CALL_STATUS_COMPLETED,
        function=chat_pb2.FunctionCall(name=call.name, arguments=arguments),
    )


def _new_call_id() -> str:
    return f"call-{uuid4()}-0"
