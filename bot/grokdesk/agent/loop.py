"""The turn loop. Every step is saved, so a restart or an approval re-enters at the top."""

from contextlib import aclosing

import structlog

from grokdesk.agent.calls import CallExecutor
from grokdesk.agent.canceller import TurnCanceller
from grokdesk.agent.privacy import trusted_urls
from grokdesk.agent.receipt import footer
from grokdesk.agent.remote import refuse_resend
from grokdesk.agent.rounds import Rounds
from grokdesk.agent.turn import NEW_TURN, Ending, EndTurn, Turn, TurnCancelled, TurnState
from grokdesk.errors import (
    OUR_FAULT,
    ChatRefused,
    ModelBusy,
    ModelError,
    ModelRejected,
)
from grokdesk.ports import Reply
from grokdesk.records import Item, Notice, Person, Question, TurnRequest
from grokdesk.runtime.queue import OUTAGES, Postponed
from grokdesk.services import Services

OUT_OF_ROUNDS = (
    "I reached my limit of {} steps for one request before I had an answer. "
    "Ask me to continue, or ask for a smaller part."
)
ENDED_EARLY = "The request above ended early ({}) Do not take it up again unless you are asked to."

log = structlog.get_logger()


class Loop:
    def __init__(
        self, services: Services, rounds: Rounds, caller: CallExecutor, canceller: TurnCanceller
    ) -> None:
        self._services = services
        self._store = services.store
        self._rounds = rounds
        self._caller = caller
        self._canceller = canceller

    async def answer(self, request: TurnRequest) -> None:
        """Handle a question, or take its turn further once a card has been decided."""
        if request.origin not in self._services.origins:
            raise Postponed("the feature that began this turn is not running")
        with self._canceller.watch(request) as halt:
            self._services.directory.expect_channel(request.place.channel)
            asker = await self._services.directory.person(request.user)
            async with aclosing(
                await self._services.origins[request.origin].reply(request, asker, halt.set)
            ) as reply:
                turn = Turn(request, reply, halt)
                if ending := await self._attempt(turn, asker):
                    await self._store.turns.end(request, ending)
                await self._deliver(turn, reply)

    async def _converse(self, turn: Turn, state: TurnState) -> None:
        while True:
            if state.is_waiting:
                await self._caller.settle(turn)
                state = await self._store.turns.state(turn.request)
            if not state.needs_model:
                return
            if len(state.answers) >= (limit := self._services.manifest.limits.max_rounds):
                raise EndTurn(Notice(OUT_OF_ROUNDS.format(limit)))
            refuse_resend(state)
            await self._rounds.ask(turn)
            state = await self._store.turns.state(turn.request)

    async def _catch_up(self, turn: Turn, asker: Person) -> TurnState:
        """Put a new question in the transcript, or replay what a restart interrupted."""
        request = turn.request
        state = NEW_TURN if request.is_first_attempt else await self._store.turns.state(request)
        if state.said and (await self._store.transcript.marks(request.place)).private:
            turn.allow_only(await trusted_urls(self._services, request.place))
        for answer in state.said:
            turn.begin_round()
            turn.write(answer.text)
            turn.end_round()
        if isinstance(request, Question) and not state.has_question and not state.ending:
            items = await turn.scope.run(
                self._services.origins[request.origin].read(request, asker)
            )
            return await self._store.turns.record_question(request, items)
        return state

    async def _attempt(self, turn: Turn, asker: Person) -> Ending | None:
        try:
            await self._converse(turn, await self._catch_up(turn, asker))
        except OUTAGES:
            raise
        except TurnCancelled:
            # Whoever canceller a turn records why. If nobody has, its thread is gone.
            return Ending(Notice("I could not reply in this thread."))
        except EndTurn as end:
            return end.ending
        except ModelError as error:
            patience = self._services.origins[turn.request.origin].max_delay_seconds
            if (
                isinstance(error, ModelBusy)
                and await self._store.journal.age(turn.request) < patience
            ):
                raise Postponed(str(error)) from error
            return Ending(Notice(str(error)), erase=isinstance(error, ModelRejected))
        except Exception:
            log.exception("turn failed")
            return Ending(Notice(OUR_FAULT))
        return None

    async def _deliver(self, turn: Turn, reply: Reply) -> None:
        request = turn.request
        state = await self._store.turns.state(request)
        if ending := state.ending:
            await self._caller.wind_up(turn)
            state = await self._store.turns.state(request)
            if ending.erase:
                # The question may have been on its way in when it was first erased.
                await self._store.turns.end(request, ending)
            if ending.notice is None:
                return await reply.discard()
            if state.has_question and not ending.erase:
                note = Item("note", ENDED_EARLY.format(ending.notice.text))
                await self._store.transcript.add(request, "ending", [note])
        try:
            await reply.finish(await footer(self._services, turn, state))
        except ChatRefused as refusal:
            link = self._services.chat.link(request.place)
            text = f"I could not post my answer in {link} (Slack said {refusal.code})."
            await self._services.chat.notify(
                f"{request.key}:undelivered", request.user, Notice(text)
            )
        return None
