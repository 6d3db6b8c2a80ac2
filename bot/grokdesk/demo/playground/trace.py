"""Records each model request and its response, for the page's trace."""

import asyncio
import itertools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from grokdesk.agent.turn import Turn
from grokdesk.ports import Model, ModelFiles, Progress
from grokdesk.records import Completion, Json, Prompt, ToolCall, Usage, usd

MAX_ROUNDS = 200
MAX_CHARACTERS = 4000


@dataclass
class Round:
    number: int
    place: str  # empty for a job's row or a summary
    user: str  # who asked, if that is known
    model: str
    offered: list[str]
    continues: str
    state: str = "running"
    calls: list[Json] = field(default_factory=list)
    text: str = ""
    response_id: str = ""
    tokens: str = ""
    cost: str = ""


class Trace:
    """A `ports.Model` that records what passes through it to another."""

    def __init__(self, changed: Callable[[], None], redact: Callable[[str], str]) -> None:
        self.rounds: deque[Round] = deque(maxlen=MAX_ROUNDS)
        self._numbers = itertools.count(1)
        self._askers: dict[str, str] = {}  # a job's rows name theirs only by its hash
        self._changed = changed
        self._redact = redact

    def around(self, model: Model) -> Model:
        self._model = model
        return self

    async def ask(self, prompt: Prompt, progress: Progress, usage: Usage) -> Completion:
        place = ""
        if isinstance(progress, Turn):
            place = str(progress.request.place)
            self._askers[prompt.safety_identifier] = progress.request.user
        user = self._askers.get(prompt.safety_identifier, "")
        self._note_results(prompt, place)
        offered = [tool.name for tool in prompt.tools] + [each.name for each in prompt.functions]
        this = Round(
            next(self._numbers), place, user, prompt.model, offered, prompt.previous_response_id
        )
        self.rounds.append(this)
        self._changed()
        try:
            completion = await self._model.ask(prompt, progress, usage)
        except asyncio.CancelledError:
            this.state = "stopped"
            raise
        except Exception as error:
            this.state, this.text = "failed", self._shown(str(error))
            raise
        else:
            this.state, this.text = "done", self._shown(completion.item.text)
            this.calls = [self._call(call, "action") for call in completion.item.calls]
            return completion
        finally:
            this.calls[:0] = [self._call(call, "xAI tool") for _, call in usage.server_calls]
            this.response_id = usage.response_id
            this.tokens = f"{usage.input_tokens:,} in, {usage.output_tokens:,} out"
            this.cost = "" if usage.ticks is None else usd(usage.ticks)
            self._changed()

    @property
    def files(self) -> ModelFiles:
        return self._model.files

    async def forget(self, response_id: str) -> None:
        await self._model.forget(response_id)

    def _note_results(self, prompt: Prompt, place: str) -> None:
        results = {item.answers: item.text for item in prompt.items if item.role == "tool"}
        for call in (call for each in self.rounds if each.place == place for call in each.calls):
            if call["result"] is None and call["id"] in results:
                call["result"] = self._shown(results[call["id"]])

    def _call(self, call: ToolCall, kind: str) -> Json:
        shown = self._shown(call.arguments)
        return {"id": call.id, "kind": kind, "name": call.name, "arguments": shown, "result": None}

    def _shown(self, text: str) -> str:
        text = self._redact(text)
        rest = len(text) - MAX_CHARACTERS
        return f"{text[:MAX_CHARACTERS]}… ({rest:,} more characters)" if rest > 0 else text
