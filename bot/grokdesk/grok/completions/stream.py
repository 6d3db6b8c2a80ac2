"""Assembles an answer from Chat Completions chunks."""

from dataclasses import dataclass, field

from openai.types import CompletionUsage
from openai.types.chat.chat_completion_chunk import ChatCompletionChunk, ChoiceDeltaToolCall

from grokdesk.errors import ModelBusy
from grokdesk.grok.failures import BROKE_OFF, explain
from grokdesk.grok.protocol import AnswerBuilder, are_complete, with_distinct_ids
from grokdesk.ports import Progress
from grokdesk.records import Completion, Item, ToolCall, Usage, encodable


@dataclass
class _PartialCall:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class CompletionsAnswerBuilder(AnswerBuilder[ChatCompletionChunk]):
    def __init__(self, progress: Progress, usage: Usage) -> None:
        super().__init__(progress, usage)
        self._calls: list[_PartialCall] = []
        self._call_at: dict[int, _PartialCall] = {}
        self._finish = ""

    def read(self, chunk: ChatCompletionChunk) -> None:
        if chunk.usage:
            self._update_usage(chunk.usage)
        for choice in chunk.choices or ():
            self._finish = choice.finish_reason or self._finish
            if text := choice.delta.content or choice.delta.refusal:
                self._emit(self._filter.feed(text))
            for fragment in choice.delta.tool_calls or ():
                self._add_fragment(fragment)

    @property
    def is_ending(self) -> bool:
        return bool(self._finish)

    def finish(self) -> Completion:
        calls = [
            ToolCall(*map(encodable, (each.id, each.name, "".join(each.arguments))))
            for each in self._calls
        ]
        if not (self.is_ending or are_complete(calls)):
            raise ModelBusy(BROKE_OFF)
        if self._finish == "content_filter":
            self._usage.is_refused = True
            raise explain("PERMISSION_DENIED", "content violates")
        self._emit(self._filter.flush())
        item = Item("assistant", str(self._text), calls=tuple(with_distinct_ids(calls)))
        return Completion(item, cut_short=self._finish == "length")

    def abandon(self) -> Completion:
        self._emit(self._filter.flush())
        return Completion(Item("assistant", str(self._text)), over_limit=True)

    def _add_fragment(self, fragment: ChoiceDeltaToolCall) -> None:
        call = self._call_at.get(fragment.index)
        # Calls that come whole may share an index, so a new id also begins a new call.
        if call is None or (fragment.id and fragment.id != call.id):
            call = self._call_at[fragment.index] = _PartialCall(fragment.id or "")
            self._calls.append(call)
        if fragment.function:
            call.name = fragment.function.name or call.name
            call.arguments.append(fragment.function.arguments or "")

    def _update_usage(self, total: CompletionUsage) -> None:
        # xAI counts reasoning apart from the completion. The total includes both.
        self._usage.input_tokens = total.prompt_tokens
        self._usage.output_tokens = total.total_tokens - total.prompt_tokens
        self._usage.context_tokens = total.total_tokens
        if details := total.prompt_tokens_details:
            self._usage.cached_tokens = details.cached_tokens or 0
        self._usage.ticks = getattr(total, "cost_in_usd_ticks", self._usage.ticks)
