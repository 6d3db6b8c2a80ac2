"""One round of a turn: offer what policy allows, ask the model, and save its answer."""

import hashlib
from dataclasses import replace

import stamina

from grokdesk.core.desk import Desk
from grokdesk.core.money.budget import metered
from grokdesk.core.policy import PRIVATE_TOOLS, Converse, Run, Scene, UseTool
from grokdesk.core.turn import CannotGoOn, Turn
from grokdesk.errors import ChainLost, ModelBusy
from grokdesk.records import Notice, Prompt, ServerTool, Usage
from grokdesk.store.transcript import Unsent

ATTEMPTS = 3
CUT_SHORT = "Grok reached a length or time limit here. Ask me to continue."


class Rounds:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._transcript = desk.store.transcript

    async def ask(self, turn: Turn) -> None:
        turn.begin_round()

        def safe_to_retry(error: BaseException) -> bool:
            # Words that people have already read cannot be written a second way.
            return isinstance(error, ModelBusy | ChainLost) and not turn.round_has_text

        async for attempt in stamina.retry_context(safe_to_retry, ATTEMPTS, timeout=None):
            with attempt:
                await self._request(turn)

    async def _request(self, turn: Turn) -> None:
        desk, request = self._desk, turn.request
        settings = desk.manifest.model
        chain = hashlib.sha256(f"{settings.name} {settings.api} {settings.instructions}".encode())
        unsent = await self._transcript.unsent(request.place, chain.hexdigest())
        scene = await desk.scene(request)
        if refusal := desk.decide(scene, Converse()).refusal:
            raise CannotGoOn(Notice(refusal), erase=True)

        prompt, usage = self._prompt(scene, unsent), Usage()
        try:
            async with metered(desk, request, scene, prompt, unsent.tokens, usage):
                completion = await turn.halt.race(desk.model.ask(prompt, turn, usage))
        except ChainLost:
            await self._transcript.drop_chain(request.place)
            raise
        finally:
            await desk.store.responses.record(request, unsent.erasures, usage)

        private = not PRIVATE_TOOLS.isdisjoint(completion.item.tools_used)
        answer = replace(completion.item, private=private)
        await self._transcript.save(request, unsent, answer, usage)
        if completion.cut_short and not answer.calls:
            raise CannotGoOn(Notice(CUT_SHORT))

    def _prompt(self, scene: Scene, unsent: Unsent) -> Prompt:
        desk, settings = self._desk, self._desk.manifest.model
        return Prompt(
            model=settings.name,
            instructions=settings.instructions,
            items=unsent.items,
            previous_response_id=unsent.previous_response_id,
            functions=tuple(
                action.function
                for _, action in sorted(desk.actions.items())
                if desk.decide(scene, Run(action)).allowed
            ),
            tools=tuple(
                ServerTool(name, rule.options())
                for name, rule in desk.manifest.tools.rules().items()
                if desk.decide(scene, UseTool(name)).allowed
            ),
            max_turns=settings.max_turns,
            max_tokens=settings.max_tokens,
            reasoning_effort=settings.reasoning_effort,
            silence_seconds=settings.silence_seconds,
        )
