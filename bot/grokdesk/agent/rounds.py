"""One round of a turn: offer what policy allows, ask the model, and save its answer."""

from dataclasses import dataclass, replace

import stamina

from grokdesk.agent.compaction import Compaction
from grokdesk.agent.model import ask_model
from grokdesk.agent.privacy import guarding, sendable
from grokdesk.agent.prompts import fingerprint, prompt_for
from grokdesk.agent.receipt import NO_ANSWER
from grokdesk.agent.refused_parts import RefusedParts
from grokdesk.agent.remote import at_most_once
from grokdesk.agent.store.transcript import PendingInput
from grokdesk.agent.turn import EndTurn, Turn
from grokdesk.budget.estimates import item_tokens, prompt_tokens
from grokdesk.budget.metering import PromptOutdated, turn_limit_notice
from grokdesk.errors import ChainLost, ModelBusy, ModelRejected, NoResponse, TooLargeToStore
from grokdesk.policy import PolicyContext
from grokdesk.records import (
    Completion,
    Item,
    Notice,
    Outcome,
    Prompt,
    Request,
    ThreadRef,
    TurnRequest,
    Usage,
)
from grokdesk.services import Services

ATTEMPTS = 8
FIRST_WAIT_SECONDS = 0.25  # it doubles, so an outage is waited out for about 35 seconds
MAX_WAIT_SECONDS = 16
MAX_BILLED_ATTEMPTS = 3
ARRIVAL_SECONDS = 5  # how long a round waits for an MCP server that is still connecting
CUT_SHORT = "Grok reached a length or time limit here. Ask me to continue."
CALL_CUT_OFF = (
    "This did not run: you reached your length limit in the middle of its arguments. "
    "Call it with much shorter arguments, or say that it is too long."
)
CALL_CUT_OFF_DETAIL = "Grok reached its length limit while preparing this, so it did not run."
CUT_OFF_AGAIN = "Grok reached its length limit again. Ask for something shorter, or in parts."
RESEARCH_LOST = (
    "Your research was stopped for its cost, and you no longer have its results. Do not guess "
    "them. These were your searches of the web and X, and the pages that you opened:"
)
RESEARCH_LOST_REMARK = "The research was stopped before Grok had written up what it found."
WAS_BLANK = Item("note", "Your last reply was empty. Write your answer now.")


@dataclass
class _Round:
    """What has happened to a round's requests so far."""

    turn: Turn
    billed: int = 0  # failures after the model had begun
    was_blank: bool = False

    def may_retry(self, error: BaseException) -> bool:
        # Words that people have already read cannot be written a second way.
        if self.turn.round_has_text or self.billed >= MAX_BILLED_ATTEMPTS:
            return False
        return isinstance(error, ModelBusy | ChainLost) and not isinstance(error, NoResponse)


class Rounds:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._transcript = services.store.transcript
        self._compaction = Compaction(services)
        self._refused = RefusedParts(services)
        self._unstorable: set[ThreadRef] = (
            set()
        )  # threads that the provider found too large to keep

    async def ask(self, turn: Turn) -> None:
        turn.begin_round()
        enabled = [name for name, rule in self._services.manifest.actions.items() if rule.enabled]
        await self._services.actions.wait_until_loaded(enabled, ARRIVAL_SECONDS)
        round_ = _Round(turn)

        async def until_answered(_: Turn) -> None:
            while not await self._request(round_):
                pass

        retries = stamina.retry_context(
            round_.may_retry,
            ATTEMPTS,
            timeout=None,
            wait_initial=FIRST_WAIT_SECONDS,
            wait_max=MAX_WAIT_SECONDS,
        )
        attempts = aiter(retries)

        async def next_attempt() -> stamina.Attempt | None:
            return await anext(attempts, None)

        is_done = False
        while not is_done and (attempt := await turn.scope.run(next_attempt())):
            with attempt:
                await self._compaction.fitting(turn, until_answered)
                is_done = True

    async def _request(self, round_: _Round) -> bool:
        """Ask once. False means that something has been changed, for another try."""
        services, turn, request = self._services, round_.turn, round_.turn.request
        channel = await services.directory.channel(request.place.channel)
        settings = services.manifest.for_channel(channel).model
        if request.place in self._unstorable:
            settings = settings.model_copy(update={"store": False})
        context, unsent = await sendable(services, request, channel, fingerprint(settings))
        prompt = await prompt_for(services, context, settings, unsent)
        prompt = await self._refused.without_known(turn, prompt)
        if round_.was_blank:
            prompt = replace(prompt, items=(*prompt.items, WAS_BLANK))
        self._compaction.check(prompt, unsent.tokens)
        usage = Usage()
        try:
            async with at_most_once(services, request, prompt, usage):
                async with guarding(services, turn, context, prompt, usage):
                    completion = await self._send(turn, context, prompt, unsent, usage)
                if _is_worth_asking_again(completion) and not round_.was_blank:
                    round_.was_blank = True
                    return False
                await self._save(request, prompt, unsent, completion, usage)
        except PromptOutdated:
            return False
        except ModelBusy:
            round_.billed += usage.started
            raise
        except TooLargeToStore:
            if turn.round_has_text or not prompt.store:
                raise
            self._unstorable.add(request.place)
            return False
        except ModelRejected as error:
            if turn.round_has_text or not await self._refused.leave_out(turn, prompt, error):
                raise
            return False
        if completion.over_limit and usage.server_calls:
            await self._transcript.add(request, "research", [_research_note(completion, usage)])
        await self._conclude(turn, context, completion)
        return True

    async def _save(
        self,
        request: TurnRequest,
        prompt: Prompt,
        sent: PendingInput,
        completion: Completion,
        usage: Usage,
    ) -> None:
        answer = completion.item
        if _cut_off(completion):
            answer = replace(answer, response_id="")  # the stored chain holds the broken call
        usage.context_tokens = usage.context_tokens or (
            sent.tokens + prompt_tokens(prompt) + item_tokens(answer)
        )
        await self._transcript.save(request, sent, answer, usage)

    async def _conclude(self, turn: Turn, context: PolicyContext, completion: Completion) -> None:
        """Say so if the answer that was saved is less than whole."""
        if completion.over_limit:
            raise EndTurn(await turn_limit_notice(self._services, turn.request, context))
        if cut_off := _cut_off(completion):
            await self._fail_calls(turn.request, cut_off)
        elif not completion.item.calls:
            if completion.cut_short:
                raise EndTurn(Notice(CUT_SHORT))
            if not completion.item.text:
                raise EndTurn(Notice(NO_ANSWER))

    async def _fail_calls(self, request: Request, cut_off: set[str]) -> None:
        store = self._services.store.calls
        calls = await store.of_request(request.key)
        for call in calls:
            if call.model_id in cut_off and not call.outcome:
                await store.finish(call, Outcome.FAILED, CALL_CUT_OFF, detail=CALL_CUT_OFF_DETAIL)
        if any(call.detail == CALL_CUT_OFF_DETAIL for call in calls):
            raise EndTurn(Notice(CUT_OFF_AGAIN))

    async def _send(
        self, turn: Turn, context: PolicyContext, prompt: Prompt, unsent: PendingInput, usage: Usage
    ) -> Completion:
        services, request = self._services, turn.request
        try:
            return await turn.scope.run(
                ask_model(
                    services,
                    request,
                    context,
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


def _is_worth_asking_again(completion: Completion) -> bool:
    """It is blank for no known reason, and no remote tool can have acted."""
    item, has_reason = completion.item, completion.cut_short or completion.over_limit
    return not (item.text or item.calls or has_reason or "mcp" in item.tools_used)


def _research_note(completion: Completion, usage: Usage) -> Item:
    # Calls to the other tools can hold internal data, which a note would carry to any asker.
    public = [call for tool, call in usage.server_calls if tool in ("web_search", "x_search")]
    lines = [f"{call.name} {call.arguments}" for call in public] or ["(none)"]
    remarks = () if completion.item.text else (RESEARCH_LOST_REMARK,)
    return Item("note", "\n".join([RESEARCH_LOST, *lines]), remarks=remarks)


def _cut_off(completion: Completion) -> set[str]:
    """The ids of the calls in whose arguments the model reached its limit."""
    return {c.id for c in completion.item.calls if completion.cut_short and not c.is_whole}
