"""The one way to the model: every request is metered, sent and recorded here."""

import hashlib
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace

from grokdesk.agent.access import Access
from grokdesk.agent.admission import TurnWaiting
from grokdesk.agent.store.threads import record_response
from grokdesk.agent.turn import EndTurn
from grokdesk.budget.estimates import prompt_tokens
from grokdesk.budget.meters import Budget, Charge
from grokdesk.budget.spend import OverLimit
from grokdesk.config import Manifest, ManifestFile, ModelSettings
from grokdesk.db.database import (
    Database,
    Repository,
    retry_on_outage,
    thread_transaction,
)
from grokdesk.errors import ContextFull, RateLimited
from grokdesk.policy import PolicyContext
from grokdesk.ports import Model, NullProgress, Progress
from grokdesk.privacy.audit import Entry, add_entry
from grokdesk.records import Completion, Item, Notice, Prompt, Request, Reservation, Usage
from grokdesk.runtime.events import Events, ModelRequestEnded, ModelRequestStarted
from grokdesk.runtime.queue import is_forgotten

TOO_LONG = (
    "This request is too long for Grok, even without the earlier conversation. "
    "Send less at once, or ask for a smaller part in a new thread."
)
OUTDATED = "My settings changed while your question was waiting. Please ask it again."


class PromptOutdated(RateLimited):
    """Settings or permissions changed while a request waited for money. Build it again."""


class Responses(Repository):
    @retry_on_outage
    @thread_transaction
    def record(
        self, request: Request, erasures: int, usage: Usage, *, audit_arguments: bool
    ) -> None:
        """Record the stored response, to delete it later, and audit the server tools that ran."""
        db, place = self.db, request.place
        record_response(db, place, usage.response_id, erasures)
        keep_arguments = (
            audit_arguments and usage.server_calls and not is_forgotten(db, request.turn)
        )
        for tool, call in usage.server_calls:
            name = f"mcp.{call.name}" if tool == "mcp" else tool
            entry = _called(request, name, usage.ticks, call.arguments if keep_arguments else None)
            add_entry(db, uuid.uuid4().hex, entry, request.turn, is_effect=tool == "mcp")

    @thread_transaction
    def audit_paid(self, request: Request, tool: str, held: Reservation) -> None:
        add_entry(self.db, held.id, _called(request, tool, held.ticks), request.turn)


def _called(request: Request, tool: str, ticks: int | None, arguments: str | None = None) -> Entry:
    return Entry(
        kind="tool",
        user_id=request.user,
        channel=request.place.channel,
        thread=request.place.thread,
        action=tool,
        arguments=arguments,
        outcome="called",
        ticks=ticks,
    )


@dataclass
class ModelRequests:
    db: Database
    model: Model
    events: Events

    async def send(
        self,
        prompt: Prompt,
        usage: Usage,
        metering: AbstractAsyncContextManager[Charge],
        request: Request,
        conversation: str = "",
        *,
        progress: Progress | None = None,
        erasures: int = 0,
        audit_arguments: bool = True,
        saves_answer: bool = False,
    ) -> Completion:
        """Meter, send and record one request, however it ends.

        Args:
            metering: From `Budget.metered` or `Budget.metered_share`.
            conversation: A stable name for the provider's cache. By default, the thread.
            erasures: The thread's count of erasures from before the prompt was built.
            audit_arguments: Whether the audit log may hold what was sent to server tools.
            saves_answer: The caller will at once pass any text or calls to `Turns.save_answer`,
                which records the response too.
        """
        prompt = identified(prompt, request.user, conversation or str(request.place))
        will_be_saved = False
        try:
            async with metering as charge:
                with self.announced(prompt.model, usage):
                    completion = await self.model.ask(prompt, progress or NullProgress(), usage)
                charge.is_complete = not completion.over_limit
            will_be_saved = saves_answer and bool(completion.item.text or completion.item.calls)
            return completion
        finally:
            if usage.server_calls or (usage.response_id and not will_be_saved):
                await Responses(self.db).record(
                    request, erasures, usage, audit_arguments=audit_arguments
                )

    @contextmanager
    def announced(self, model: str, usage: Usage) -> Iterator[None]:
        """Emit the events that begin and end a request."""
        self.events.emit(ModelRequestStarted(model, usage))
        try:
            yield
        except BaseException as error:
            self.events.emit(ModelRequestEnded(usage, error))
            raise
        self.events.emit(ModelRequestEnded(usage))


@dataclass
class TurnModel:
    """Model requests that are charged to a turn: its rounds, summaries, probes and searches."""

    manifest_file: ManifestFile
    access: Access
    budget: Budget
    requests: ModelRequests

    async def ask(
        self,
        request: Request,
        context: PolicyContext,
        prompt: Prompt,
        progress: Progress | None = None,
        usage: Usage | None = None,
        *,
        erasures: int,
        chain_tokens: int = 0,
        saves_answer: bool = False,
    ) -> Completion:
        """Send a prompt. Raises EndTurn if a spending limit refuses it."""
        manifest, usage = self.manifest_file.current, usage or Usage()
        held = await self.budget.for_turn(request, context, prompt, chain_tokens)
        return await self.requests.send(
            prompt,
            usage,
            self._metered(held, usage, manifest),
            request,
            progress=progress,
            erasures=erasures,
            saves_answer=saves_answer,
        )

    @asynccontextmanager
    async def paid(
        self, request: Request, tool: str, model: str, ticks: int, usage: Usage
    ) -> AsyncIterator[Charge]:
        """Meter and audit the request that the block sends, which is priced at `ticks`.

        It is for what is not priced by tokens, such as a picture. Raises EndTurn, as `ask` does.
        """
        manifest, context = self.manifest_file.current, await self.access.context(request)
        held = await self.budget.at_price(request, context, model, ticks)
        async with self._metered(held, usage, manifest) as charge:
            # Before it is sent, so that a crash leaves no cost without its entry.
            await Responses(self.requests.db).audit_paid(request, tool, held)
            with self.requests.announced(model, usage):
                yield charge

    @asynccontextmanager
    async def _metered(
        self, held: Reservation, usage: Usage, manifest: Manifest
    ) -> AsyncIterator[Charge]:
        request = held.request

        @asynccontextmanager
        async def unchanged() -> AsyncIterator[None]:
            self.requests.events.emit(TurnWaiting(request))
            before = await self.access.context(request)
            yield
            after = await self.access.context(request)
            if after != before or self.manifest_file.current != manifest:
                raise PromptOutdated(OUTDATED)

        try:
            async with self.budget.metered(held, usage, around_wait=unchanged) as charge:
                yield charge
        except OverLimit as over:
            raise EndTurn(await self.budget.refusal(held, over)) from None

    async def turn_limit_notice(self, request: Request, context: PolicyContext) -> Notice:
        return await self.budget.turn_limit_notice(request, context.person)

    def context_window(self, model: str) -> int:
        return self.budget.prices.context_tokens(self.manifest_file.current, model)

    def check_fits(self, prompt: Prompt, chain_tokens: int = 0) -> None:
        """Raise ContextFull for a request that is too long, as the provider would."""
        if chain_tokens + prompt_tokens(prompt) > self.context_window(prompt.model):
            raise ContextFull(TOO_LONG)


def bare_prompt(settings: ModelSettings, items: tuple[Item, ...]) -> Prompt:
    """A prompt with only these items: no instructions, history, actions or tools."""
    return Prompt(
        model=settings.name,
        instructions="",
        items=items,
        max_turns=settings.max_turns,
        max_tokens=settings.max_tokens,
        reasoning_effort=settings.reasoning_effort,
        silence_seconds=settings.silence_seconds,
        api=settings.api,
        store=settings.store,
    )


def identified(prompt: Prompt, user: str, conversation: str) -> Prompt:
    """Add hashes of the asker and the conversation, for abuse reports and caching."""
    return replace(prompt, conversation=_digest(conversation), safety_identifier=_digest(user))


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]
