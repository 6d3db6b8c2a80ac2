"""The steps that ask the model, with the manifest's own settings."""

from dataclasses import replace
from typing import Any

from grokdesk.config import Manifest
from grokdesk.errors import ChainLost, ModelBusy, ModelError
from grokdesk.ports import Model
from grokdesk.records import TICKS_PER_USD, Function, Item, Prompt, ServerTool, Step, Usage
from grokdesk.setup.live.steps import StepProblem

MAX_REQUESTS = 6
MAX_USD = 0.25

QUESTION = Item("user", "Our project is called Marmot. Wish it luck, by name, in two sentences.")
FOLLOW_UP = Item("user", "What is our project called?")
SEARCH = Item("user", "Search the web once: what is the newest Python release?")
CALL_REQUEST = Item("user", "Get Dana's locker code, and tell me it.")
LOCKER = Function(
    "locker_code",
    "Get the code of a person's locker.",
    {"type": "object", "properties": {"person": {"type": "string"}}, "required": ["person"]},
)
CODE = "731"


class TextCollector:
    """Collects the text that one request streams."""

    def __init__(self) -> None:
        self.pieces: list[str] = []

    def write(self, text: str) -> None:
        self.pieces.append(text)

    def show(self, step: Step) -> None:
        """Ignore progress, since the answer lists the tools that it used."""


class ModelSteps:
    def __init__(self, model: Model, manifest: Manifest) -> None:
        self.usages: list[Usage] = []
        self.pieces: list[str] = []  # of the first answer
        self._model = model
        self._manifest = manifest
        self._settings = manifest.model
        self._has_tools = manifest.model.api == "responses"
        self._stores = manifest.model.store and self._has_tools
        self._stored: list[Usage] = []
        self._first: Item | None = None

    @property
    def usd(self) -> float:
        """What the provider has reported so far."""
        return sum(usage.ticks or 0 for usage in self.usages) / TICKS_PER_USD

    async def answer(self) -> str:
        try:
            await self._ask_first()
        except ModelError as error:
            if isinstance(error, ModelBusy) or not self._stores:
                raise
            # The wording of a refusal under zero data retention is unknown, so try without.
            self._stores = False
            await self._ask_first()
            raise StepProblem(
                "FAIL",
                "xAI answers only if it need not store the response, as under zero data "
                "retention. Set model.store to false in the manifest.",
            ) from None
        return f"{self._settings.name} answered, in {len(self.pieces)} pieces"

    async def search(self) -> str:
        self._need_answer()
        if not self._has_tools:
            raise StepProblem("skip", "Chat Completions has no search, so the bot answers without")
        if not self._manifest.tools.web_search.enabled:
            raise StepProblem("skip", "tools.web_search is off in the manifest")
        try:
            answer = await self.ask(SEARCH, tools=(ServerTool("web_search"),), max_turns=1)
        except ModelError as error:
            fix = "To run without search, set tools.web_search.enabled to false."
            raise StepProblem("FAIL", f"{error} {fix}") from None
        if "web_search" not in answer.tools_used:
            raise StepProblem("warn", "The model did not search. Try again, or another model.name.")
        if not answer.sources:
            raise StepProblem("warn", "The model searched, but answers will list no sources.")
        return f"the model searched the web, and named sources: {len(answer.sources)}"

    async def client_call(self) -> str:
        self._need_answer()
        asked = await self.ask(CALL_REQUEST, functions=(LOCKER,), tool_choice="required")
        if not asked.calls:
            fix = "Set model.name to a model that can call functions."
            raise StepProblem("FAIL", f"The model made no call, so no action would run. {fix}")
        results = [Item("tool", CODE, answers=call.id) for call in asked.calls]
        answer = await self._continue(CALL_REQUEST, asked, *results, functions=(LOCKER,))
        if CODE not in answer.text:
            raise StepProblem(
                "warn", "The model ignored its call's result. Try another model.name."
            )
        return "the model called a function, and used its result"

    async def chain(self) -> str:
        first = self._need_answer()
        answer = await self._continue(QUESTION, first, FOLLOW_UP)
        if "marmot" not in answer.text.lower():
            fix = "Set model.store to false." if self._stores else "Try another model.name."
            raise StepProblem("FAIL", f"The model forgot the message before. {fix}")
        if self._stores:
            return "a follow-up continued the response that xAI stored"
        return "nothing is stored, so a follow-up was sent with the whole thread"

    async def clean_up(self) -> str:
        ids = [usage.response_id for usage in self._stored if usage.response_id]
        left, reason = 0, ""
        for response_id in ids:
            try:
                await self._model.forget(response_id)
            except ModelError as error:
                left, reason = left + 1, str(error)
        self._stored.clear()
        if left:
            raise StepProblem("FAIL", f"xAI keeps {left} test responses for 30 days. {reason}")
        return f"deleted the {len(ids)} stored responses" if ids else "nothing was stored"

    async def ask(
        self, *items: Item, collector: TextCollector | None = None, **changes: Any
    ) -> Item:
        """Make one request, within the budget. `changes` are fields of its prompt."""
        if self.usd >= MAX_USD:
            raise StepProblem("skip", f"the check has spent its ${MAX_USD}")
        prompt = Prompt(
            self._settings.name,
            "Be brief.",
            items,
            max_tokens=self._settings.max_tokens,
            reasoning_effort=self._settings.reasoning_effort,
            api=self._settings.api,
            store=self._stores,
        )
        prompt = replace(prompt, **changes)
        self.usages.append(usage := Usage(is_over_limit=lambda: self.usd >= MAX_USD))
        if prompt.store:
            self._stored.append(usage)
        completion = await self._model.ask(prompt, collector or TextCollector(), usage)
        if completion.over_limit:
            raise StepProblem("warn", f"Stopped, as the check has spent its ${MAX_USD}.")
        return completion.item

    async def _ask_first(self) -> None:
        answer = await self.ask(QUESTION, collector=(collector := TextCollector()))
        if not answer.text.strip():
            raise StepProblem("FAIL", "The model wrote nothing. Check model.name and max_tokens.")
        self._first, self.pieces = answer, collector.pieces

    async def _continue(self, question: Item, answer: Item, *news: Item, **changes: Any) -> Item:
        if not self._stores:
            return await self.ask(question, answer, *news, **changes)
        try:
            return await self.ask(*news, previous_response_id=answer.response_id, **changes)
        except ChainLost:
            fallback = "The bot sends the whole thread instead, which costs more."
            raise StepProblem("warn", f"xAI did not keep the response. {fallback}") from None

    def _need_answer(self) -> Item:
        if self._first is None:
            raise StepProblem("skip", "needs an answer from the model")
        return self._first
