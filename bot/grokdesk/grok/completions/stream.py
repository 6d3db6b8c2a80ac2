"""An answer, put together from Chat Completions chunks."""

from dataclasses import dataclass, field

from openai.types import CompletionUsage
from openai.types.chat.chat_completion_chunk import ChatCompletionChunk, ChoiceDeltaToolCall

from grokdesk.errors import ModelBusy
from grokdesk.grok.failures import BROKE_OFF, explain
from grokdesk.grok.protocol import TextFilter, are_complete, encodable, with_distinct_ids
from grokdesk.ports import Progress
from grokdesk.records import Completion, Item, ToolCall, Usage


@dataclass
class _Draft:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class AnswerBuilder:
    def __init__(self, progress: Progress, usage: Usage) -> None:
        self._progress = progress
        self._usage = usage
        self._text: list[str] = []
        self._drafts: list[_Draft] = []
        self._draft_at: dict[int, _Draft] = {}
        self._finish = ""
        self._filter = TextFilter()

    def read(self, chunk: ChatCompletionChunk) -> None:
        if chunk.usage:
            self._count(chunk.usage)
        for choice in chunk.choices or ():
            self._finish = choice.finish_reason or self._finish
            if text := choice.delta.content or choice.delta.refusal:
                self._emit(self._filter.feed(text))
            for fragment in choice.delta.tool_calls or ():
                self._add(fragment)

    @property
    def has_ended(self) -> bool:
        return bool(self._finish)

    def finish(self) -> Completion:
        """The answer of a stream that ended without an error."""
        calls = [
            ToolCall(*map(encodable, (each.id, each.name, "".join(each.arguments))))
            for each in self._drafts
        ]
        if not (self.has_ended or are_complete(calls)):
            raise ModelBusy(BROKE_OFF)
        if self._finish == "content_filter":
            self._usage.is_refused = True
            raise explain("PERMISSION_DENIED", "content violates")
        self._emit(self._filter.flush())
        item = Item("assistant", "".join(self._text), calls=tuple(with_distinct_ids(calls)))
        return Completion(item, cut_short=self._finish == "length")

    def abandon(self) -> Completion:
        """What there is of an answer that is cancelled for its cost."""
        self._emit(self._filter.flush())
        return Completion(Item("assistant", "".join(self._text)), over_limit=True)

    def _emit(self, text: str) -> None:
        if text := encodable(text):
            self._text.append(text)
            self._progress.write(text)

    def _add(self, fragment: ChoiceDeltaToolCall) -> None:
        draft = self._draft_at.get(fragment.index)
        # Calls that come whole may share an index, so a new id also begins a new call.
        if draft is None or (fragment.id and fragment.id != draft.id):
            draft = self._draft_at[fragment.index] = _Draft(fragment.id or "")
            self._drafts.append(draft)
        if fragment.function:
            draft.name = fragment.function.name or draft.name
            draft.arguments.append(fragment.function.arguments or "")

    def _count(self, total: CompletionUsage) -> None:
        # xAI counts reasoning apart from the completion. The total includes both.
        self._usage.input_tokens = total.prompt_tokens
        self._usage.output_tokens = total.total_tokens - total.prompt_tokens
        self._usage.context_tokens = total.total_tokens
        if details := total.prompt_tokens_details:
            self._usage.cached_tokens = details.cached_tokens or 0
        self._usage.ticks = getattr(total, "cost_in_usd_ticks", self._usage.ticks)
