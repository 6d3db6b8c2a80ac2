"""One round of a turn: build the prompt that policy allows, ask the model, and save its answer."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from itertools import takewhile

import stamina

from grokdesk.agent.access import Access
from grokdesk.agent.compaction import Compaction
from grokdesk.agent.finding.offers import Offers
from grokdesk.agent.model import PromptOutdated, TurnModel, bare_prompt
from grokdesk.agent.refused_parts import RefusedParts
from grokdesk.agent.revising import with_card_names
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.loaded import MAX_LOADED
from grokdesk.agent.store.threads import Fetch, Provenance
from grokdesk.agent.store.transcript import PendingInput, Transcript, Withheld
from grokdesk.agent.turn import NO_ANSWER, EndTurn, Turn, TurnCancelled, Turns, TurnState
from grokdesk.budget.estimates import item_tokens, prompt_tokens
from grokdesk.config import Manifest, ManifestFile, ModelSettings
from grokdesk.db.database import Database
from grokdesk.declare import Catalog
from grokdesk.errors import (
    ChainLost,
    ContextFull,
    ModelBusy,
    ModelError,
    ModelRejected,
    NoResponse,
    RateLimited,
    TooLargeToStore,
    Unreachable,
)
from grokdesk.policy import Converse, PolicyContext, Recall, private_tools
from grokdesk.ports import Directory
from grokdesk.records import (
    Channel,
    Completion,
    Function,
    Item,
    Notice,
    Outcome,
    Prompt,
    Request,
    ServerTool,
    ThreadRef,
    TurnRequest,
    Usage,
)

MAX_ATTEMPTS = 8
FIRST_WAIT_SECONDS = 0.25  # it doubles, so an outage is waited out for about 35 seconds
MAX_WAIT_SECONDS = 16
MAX_BILLED_ATTEMPTS = 3
CONNECT_SECONDS = 5  # how long a round waits for an MCP server that is still connecting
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
REMOTE_UNKNOWN = (
    "The outcome is unknown: a remote tool may already have acted, so I did not send this "
    "request again. Check before you repeat it."
)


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


@dataclass
class Rounds:
    db: Database
    manifest_file: ManifestFile
    actions: Catalog
    directory: Directory
    access: Access
    model: TurnModel

    def __post_init__(self) -> None:
        self._offers = Offers(self.manifest_file, self.actions, self.access)
        self._compaction = Compaction(
            self.db, self.manifest_file, self.directory, self.access, self.model
        )
        self._refused = RefusedParts(self.db, self.access, self.model)
        self._too_large_to_store: set[ThreadRef] = set()  # for the provider

    async def ask(self, turn: Turn) -> TurnState:
        """Get and save one answer from the model, retrying while it is busy."""
        turn.begin_round()
        if self.actions.loading:
            manifest = self.manifest_file.current
            enabled = [name for name, rule in manifest.actions.items() if rule.enabled]
            for prefix in self.actions.loading:  # a server may switch on all of its tools
                if (rule := manifest.rule_for("", prefix.removesuffix("_"))) and rule.enabled:
                    enabled.append(prefix)
            await self.actions.wait_until_loaded(enabled, CONNECT_SECONDS)
        if turn.scope.is_set:
            raise TurnCancelled
        round_ = _Round(turn)
        try:
            return await self._until_answered(round_)
        except Exception as error:
            return await self._retry(round_, error)

    async def _retry(self, round_: _Round, first_error: Exception) -> TurnState:
        """Retry, or raise the error. Set up only now, since it would cost every stream 4 kB."""
        retries = stamina.retry_context(
            round_.may_retry,
            MAX_ATTEMPTS,
            timeout=None,
            wait_initial=FIRST_WAIT_SECONDS,
            wait_max=MAX_WAIT_SECONDS,
        )
        attempts = aiter(retries)

        async def next_attempt() -> stamina.Attempt | None:
            return await anext(attempts, None)

        # The wait between attempts runs in the turn's scope, so that a stop interrupts it.
        while attempt := await round_.turn.scope.run(next_attempt()):
            with attempt:
                if attempt.num == 1:
                    raise first_error
                return await self._until_answered(round_)
        raise AssertionError("the last attempt raises its own error")

    async def _until_answered(self, round_: _Round) -> TurnState:
        while True:
            try:
                if state := await self._request(round_):
                    return state
            except ContextFull:
                if round_.turn.round_has_text:
                    raise
                await self._compaction.make_room(round_.turn)

    async def _request(self, round_: _Round) -> TurnState | None:
        """Ask once. Returns None if something was changed, and another try is needed."""
        turn, request = round_.turn, round_.turn.request
        context, pending, prompt = await self._build_prompt(turn)
        if round_.was_blank:
            prompt = replace(prompt, items=(*prompt.items, WAS_BLANK))
        self.model.check_fits(prompt, pending.tokens)
        usage = Usage()
        try:
            async with self._at_most_once(request, prompt, usage):
                completion = await self._send(turn, context, prompt, pending, usage)
                if _is_worth_asking_again(completion) and not round_.was_blank:
                    round_.was_blank = True
                    return None
                state = await self._save(request, prompt, pending, completion, usage)
        except PromptOutdated:
            return None
        except ModelBusy:
            round_.billed += usage.started
            raise
        except TooLargeToStore:
            if turn.round_has_text or not prompt.store:
                raise
            self._too_large_to_store.add(request.place)
            return None
        except ModelRejected as error:
            if turn.round_has_text or not await self._refused.leave_out(turn, prompt, error):
                raise
            return None
        made = [call.name for call in completion.item.calls]
        # A tool that was not loaded runs all the same, and the next round has its schema.
        if made and (called := (await self._offers.select(context)).pick(made)):
            await self._offers.load(request, called)
        if completion.over_limit and usage.server_calls:
            await Transcript(self.db).add(request, "research", [_research_note(completion, usage)])
        await self._check_complete(turn, context, completion)
        return await Turns(self.db).state(request) if _cut_off(completion) else state

    async def _build_prompt(self, turn: Turn) -> tuple[PolicyContext, PendingInput, Prompt]:
        channel = await self.directory.channel(turn.request.place.channel)
        settings = self.manifest_file.current.for_channel(channel).model
        if turn.request.place in self._too_large_to_store:
            settings = settings.model_copy(update={"store": False})
        context, pending = await self._permitted_input(
            turn.request, channel, _fingerprint(settings)
        )
        prompt = replace(
            bare_prompt(settings, pending.items),
            instructions=settings.instructions,
            previous_response_id=pending.previous_response_id,
            functions=await self._functions(turn.request, context, pending),
            tools=self._offers.tools(context),
            keeps_files=True,
        )
        if cards := pending.flags.open_cards:
            functions = with_card_names(prompt.functions, cards, turn.request)
            prompt = replace(prompt, functions=functions)
        if self._refused.functions or turn.refused_tools:
            prompt = await self._refused.without_known(turn, prompt)
        return context, pending, prompt

    async def _functions(
        self, request: Request, context: PolicyContext, pending: PendingInput
    ) -> tuple[Function, ...]:
        """The functions to offer. A question or a task that names a hidden tool loads it."""
        selection, loaded = await self._offers.select(context), pending.flags.loaded_tools
        if selection.hidden:
            news = takewhile(lambda item: item.role != "assistant", reversed(pending.items))
            text = "\n".join(item.text for item in news if item.role != "tool")
            named = selection.named_in(text)[:MAX_LOADED]
            if any(each.name not in loaded for each in named):
                loaded = await self._offers.load(request, named)
        return await self._offers.functions(context, selection, loaded)

    async def _permitted_input(
        self, request: Request, channel: Channel, settings: str
    ) -> tuple[PolicyContext, PendingInput]:
        """The items to send, without the results that this asker or audience may not see."""
        pending = await Transcript(self.db).pending_input(request.place, settings)
        context = self.access.policy_context(
            request, await self.directory.person(request.user), channel, pending.flags
        )
        context = await self.access.with_mandate(context, request)
        if refusal := self.access.decide(context, Converse()).refusal:
            raise EndTurn(Notice(refusal), erase=True)
        members_only = pending.flags.members_only
        if context.private or members_only or private_tools(self.manifest_file.current, context):
            context = await self.access.with_audience(context, fresh=context.private)
        closed = (
            fetch.key
            for fetch in pending.flags.fetches
            if not self.access.decide(context, Recall(fetch.source, fetch.audiences)).allowed
        )
        if withheld := Withheld(
            tuple(closed),
            internal=context.private and context.guests_present,
            members_only=members_only and (context.has_outsiders or context.guests_present),
        ):
            pending = await Transcript(self.db).pending_input(request.place, settings, withheld)
        return context, pending

    async def _send(
        self,
        turn: Turn,
        context: PolicyContext,
        prompt: Prompt,
        pending: PendingInput,
        usage: Usage,
    ) -> Completion:
        """Stream the answer with its links filtered, and record which private tools it used."""
        request, manifest = turn.request, self.manifest_file.current
        private, offered = (
            private_tools(manifest, context),
            _tool_names(manifest, context, prompt.tools),
        )
        if context.private or not private.isdisjoint(offered.values()):
            turn.allow_only(await turn.trusted_urls.read(self.db, request.place))
        try:
            return await turn.scope.run(
                self.model.ask(
                    request,
                    context,
                    prompt,
                    turn,
                    usage,
                    erasures=pending.erasures,
                    chain_tokens=pending.tokens,
                    saves_answer=True,
                )
            )
        except ChainLost:
            await Transcript(self.db).drop_chain(request.place)
            raise
        finally:
            turn.end_round()
            for name in _data_tools_used(offered, usage):
                await Provenance(self.db).add_fetch(request.place, Fetch(name, name))
                if name in private:
                    await Transcript(self.db).mark_private(request.place, name)

    @asynccontextmanager
    async def _at_most_once(
        self, request: Request, prompt: Prompt, usage: Usage
    ) -> AsyncIterator[None]:
        """Never resend a request that offered remote MCP tools, since they can have effects.

        A flag is stored until the answer is saved, so a restart after a crash finds it.
        """
        if not any(tool.name == "mcp" for tool in prompt.tools):
            yield
            return
        await Turns(self.db).mark_remote(request, is_open=True)
        try:
            yield
        except ModelError as error:
            if _may_have_run(error, usage):
                notice = Notice(f"{REMOTE_UNKNOWN}\n{error}")
                raise EndTurn(notice, erase=isinstance(error, ModelRejected)) from error
            await Turns(self.db).mark_remote(request, is_open=False)
            raise
        except (asyncio.CancelledError, EndTurn):
            if not usage.started:  # it was still waiting for money
                await asyncio.shield(Turns(self.db).mark_remote(request, is_open=False))
            raise
        await Turns(self.db).mark_remote(request, is_open=False)

    async def _save(
        self,
        request: TurnRequest,
        prompt: Prompt,
        sent: PendingInput,
        completion: Completion,
        usage: Usage,
    ) -> TurnState:
        answer = replace(completion.item, model=prompt.model, written_at=time.time())
        if _cut_off(completion):
            answer = replace(answer, response_id="")  # the stored chain holds the broken call
        usage.context_tokens = usage.context_tokens or (
            sent.tokens + prompt_tokens(prompt) + item_tokens(answer)
        )
        return await Turns(self.db).save_answer(request, sent, answer, usage)

    async def _check_complete(
        self, turn: Turn, context: PolicyContext, completion: Completion
    ) -> None:
        """End the turn, or fail its calls, if the answer was cut off or empty."""
        if completion.over_limit:
            raise EndTurn(await self.model.turn_limit_notice(turn.request, context))
        if cut_off := _cut_off(completion):
            await self._fail_calls(turn.request, cut_off)
        elif not completion.item.calls:
            if completion.cut_short:
                raise EndTurn(Notice(CUT_SHORT))
            if not (completion.item.text or completion.item.files):
                raise EndTurn(Notice(NO_ANSWER))

    async def _fail_calls(self, request: Request, cut_off: set[str]) -> None:
        store = Calls(self.db)
        calls = await store.of_request(request.key)
        for call in calls:
            if call.model_id in cut_off and not call.outcome:
                await store.finish(call, Outcome.FAILED, CALL_CUT_OFF, detail=CALL_CUT_OFF_DETAIL)
        if any(call.detail == CALL_CUT_OFF_DETAIL for call in calls):
            raise EndTurn(Notice(CUT_OFF_AGAIN))


def _fingerprint(settings: ModelSettings) -> str:
    """A hash of the settings that must stay the same for a stored response to be continued."""
    fixed = f"{settings.name} {settings.api} {settings.store} {settings.instructions}"
    return hashlib.sha256(fixed.encode()).hexdigest()


def _may_have_run(error: ModelError, usage: Usage) -> bool:
    # A connection that drops before the first chunk looks the same as an outage.
    outage = isinstance(error, ModelBusy) and not isinstance(error, RateLimited | Unreachable)
    return usage.started or outage


def _is_worth_asking_again(completion: Completion) -> bool:
    """It is blank for no known reason, and no remote tool can have acted."""
    item, has_reason = completion.item, completion.cut_short or completion.over_limit
    return not (item.text or item.calls or item.files or has_reason or "mcp" in item.tools_used)


def _research_note(completion: Completion, usage: Usage) -> Item:
    # Calls to the other tools can hold internal data, which a note would carry to any asker.
    public = [call for tool, call in usage.server_calls if tool in ("web_search", "x_search")]
    lines = [f"{call.name} {call.arguments}" for call in public] or ["(none)"]
    remarks = () if completion.item.text else (RESEARCH_LOST_REMARK,)
    return Item("note", "\n".join([RESEARCH_LOST, *lines]), remarks=remarks)


def _cut_off(completion: Completion) -> set[str]:
    """The ids of the calls in whose arguments the model reached its limit."""
    return {c.id for c in completion.item.calls if completion.cut_short and not c.is_whole}


def _tool_names(
    manifest: Manifest, context: PolicyContext, tools: Iterable[ServerTool]
) -> dict[str, str]:
    """The manifest's name for each of these tools, by the name that xAI reports it under."""
    here = manifest.for_channel(context.channel).tools
    offers = {name: here.offer(name) for name in here.rules()}
    named = {_reported_name(offer): name for name, offer in offers.items()}
    return {each: named.get(each, each) for each in map(_reported_name, tools)}


def _reported_name(tool: ServerTool) -> str:
    return f"mcp.{tool.options['server_label']}" if tool.name == "mcp" else tool.name


def _data_tools_used(offered: dict[str, str], usage: Usage) -> set[str]:
    """The tools with data of the team's own that a request used."""
    used = set()
    for tool, call in usage.server_calls:
        if tool == "collections_search":
            used.add(tool)
        elif tool == "mcp":
            servers = {key: name for key, name in offered.items() if key.startswith("mcp.")}
            named = servers.get(f"mcp.{call.name.partition('.')[0]}")
            used.update([named] if named else servers.values())
    return used
