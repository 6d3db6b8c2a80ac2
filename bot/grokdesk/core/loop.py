"""The turn loop. Every step is saved, so a restart or an approval re-enters at the top."""

from contextlib import aclosing

import structlog

from grokdesk.core.calls import Caller
from grokdesk.core.desk import Desk
from grokdesk.core.halts import Halts
from grokdesk.core.privacy import trusted_urls
from grokdesk.core.queue import OUTAGES
from grokdesk.core.receipt import footer
from grokdesk.core.remote import refuse_resend
from grokdesk.core.rounds import Rounds
from grokdesk.core.turn import CannotGoOn, Halted, Turn
from grokdesk.errors import (
    OUR_FAULT,
    ChatRefused,
    ModelError,
    ModelRejected,
)
from grokdesk.ports import Reply
from grokdesk.records import Item, Notice, Person, Request
from grokdesk.store.turns import UNTOUCHED, Ending, Standing

OUT_OF_ROUNDS = (
    "I reached my limit of {} steps for one request before I had an answer. "
    "Ask me to continue, or ask for a smaller part."
)
ENDED_EARLY = "The request above ended early ({}) Do not take it up again unless you are asked to."

log = structlog.get_logger()


class Loop:
    def __init__(self, desk: Desk, rounds: Rounds, caller: Caller, halts: Halts) -> None:
        self._desk = desk
        self._store = desk.store
        self._rounds = rounds
        self._caller = caller
        self._halts = halts

    async def answer(self, request: Request) -> None:
        """Handle a question, or take its turn further once a card has been decided."""
        with self._halts.watch(request) as halt:
            self._desk.directory.expect_channel(request.place.channel)
            asker = await self._desk.directory.person(request.user)
            async with aclosing(await self._desk.chat.reply(request, asker, halt.set)) as reply:
                turn = Turn(request, reply, halt)
                if ending := await self._attempt(turn, asker):
                    await self._store.turns.end(request, ending)
                await self._deliver(turn, reply)

    async def _converse(self, turn: Turn, standing: Standing) -> None:
        while True:
            if standing.is_waiting:
                await self._caller.settle(turn)
                standing = await self._store.turns.standing(turn.request)
            if not standing.needs_model:
                return
            if len(standing.answers) >= (limit := self._desk.manifest.limits.max_rounds):
                raise CannotGoOn(Notice(OUT_OF_ROUNDS.format(limit)))
            refuse_resend(standing)
            await self._rounds.ask(turn)
            standing = await self._store.turns.standing(turn.request)

    async def _catch_up(self, turn: Turn, asker: Person) -> Standing:
        """Put a new question in the transcript, or replay what a restart interrupted."""
        request = turn.request
        standing = UNTOUCHED if request.is_untouched else await self._store.turns.standing(request)
        if standing.said and (await self._store.transcript.marks(request.place)).private:
            turn.allow_only(await trusted_urls(self._desk, request.place))
        for answer in standing.said:
            turn.begin_round()
            turn.write(answer.text)
            turn.end_round()
        if request.key == request.turn and not standing.is_heard and not standing.ending:
            items = await turn.halt.race(self._desk.chat.read(request, asker))
            return await self._store.turns.hear(request, items)
        return standing

    async def _attempt(self, turn: Turn, asker: Person) -> Ending | None:
        try:
            await self._converse(turn, await self._catch_up(turn, asker))
        except OUTAGES:
            raise
        except Halted:
            # Whoever halts a turn records why. If nobody has, its thread is gone.
            return Ending(Notice("I could not reply in this thread."))
        except CannotGoOn as end:
            return end.ending
        except ModelError as error:
            return Ending(Notice(str(error)), erase=isinstance(error, ModelRejected))
        except Exception:
            log.exception("turn failed")
            return Ending(Notice(OUR_FAULT))
        return None

    async def _deliver(self, turn: Turn, reply: Reply) -> None:
        request = turn.request
        standing = await self._store.turns.standing(request)
        if ending := standing.ending:
            await self._caller.wind_up(turn)
            standing = await self._store.turns.standing(request)
            if ending.erase:
                # The question may have been on its way in when it was first erased.
                await self._store.turns.end(request, ending)
            if ending.notice is None:
                return await reply.discard()
            if standing.is_heard and not ending.erase:
                note = Item("note", ENDED_EARLY.format(ending.notice.text))
                await self._store.transcript.add(request, "ending", [note])
        try:
            await reply.finish(await footer(self._desk, turn, standing))
        except ChatRefused as refusal:
            link = self._desk.chat.link(request.place)
            text = f"I could not post my answer in {link} (Slack said {refusal.code})."
            await self._desk.chat.notify(f"{request.key}:undelivered", request.user, Notice(text))
        return None
