"""One round of a turn: offer what policy allows, ask the model, and save its answer."""

from dataclasses import replace

import stamina

from grokdesk.core.compaction import Compaction
from grokdesk.core.desk import Desk, scene_of
from grokdesk.core.model_requests import ask_model
from grokdesk.core.money.estimates import item_tokens, prompt_tokens
from grokdesk.core.policy import PRIVATE_TOOLS, Converse, Scene
from grokdesk.core.prompts import fingerprint, prompt_for
from grokdesk.core.remote import at_most_once
from grokdesk.core.turn import CannotGoOn, Turn
from grokdesk.errors import ChainLost, ModelBusy
from grokdesk.records import Completion, Notice, Prompt, Usage
from grokdesk.store.transcript import Unsent

ATTEMPTS = 3
ARRIVAL_SECONDS = 5  # how long a round waits for an MCP server that is still connecting
CUT_SHORT = "Grok reached a length or time limit here. Ask me to continue."
OVER_LIMIT = (
    "I stopped here, because this question reached its spending limit. "
    "Ask me to continue, or ask something narrower."
)


class Rounds:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._transcript = desk.store.transcript
        self._compaction = Compaction(desk)

    async def ask(self, turn: Turn) -> None:
        turn.begin_round()
        enabled = [name for name, rule in self._desk.manifest.actions.items() if rule.enabled]
        await self._desk.actions.arrival(enabled, ARRIVAL_SECONDS)

        def safe_to_retry(error: BaseException) -> bool:
            # Words that people have already read cannot be written a second way.
            return isinstance(error, ModelBusy | ChainLost) and not turn.round_has_text

        async for attempt in stamina.retry_context(safe_to_retry, ATTEMPTS, timeout=None):
            with attempt:
                await self._compaction.fitting(turn, self._request)

    async def _request(self, turn: Turn) -> None:
        desk, request = self._desk, turn.request
        channel = await desk.directory.channel(request.place.channel)
        settings = desk.manifest.for_channel(channel).model
        unsent = await self._transcript.unsent(request.place, fingerprint(settings))
        scene = scene_of(request, await desk.directory.person(request.user), channel, unsent.marks)
        if refusal := desk.decide(scene, Converse()).refusal:
            raise CannotGoOn(Notice(refusal), erase=True)

        prompt, usage = await prompt_for(desk, scene, settings, unsent), Usage()
        self._compaction.check(prompt, unsent.tokens)
        async with at_most_once(desk, request, prompt, usage):
            completion = await self._send(turn, scene, prompt, unsent, usage)
            private = not PRIVATE_TOOLS.isdisjoint(completion.item.tools_used)
            answer = replace(completion.item, private=private)
            usage.context_tokens = usage.context_tokens or (
                unsent.tokens + prompt_tokens(prompt) + item_tokens(answer)
            )
            await self._transcript.save(request, unsent, answer, usage)
        if completion.over_limit:
            raise CannotGoOn(Notice(OVER_LIMIT))
        if completion.cut_short and not answer.calls:
            raise CannotGoOn(Notice(CUT_SHORT))

    async def _send(
        self, turn: Turn, scene: Scene, prompt: Prompt, unsent: Unsent, usage: Usage
    ) -> Completion:
        desk, request = self._desk, turn.request
        try:
            return await turn.halt.race(
                ask_model(
                    desk,
                    request,
                    scene,
                    prompt,
                    turn,
                    usage,
                    erasures=unsent.erasures,
                    chain_tokens=unsent.tokens,
                )
            )
        except ChainLost:
            await self._transcript.drop_chain(request.place)
            raise
