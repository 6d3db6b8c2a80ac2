"""Stops and withdraws turns. These orders bypass the queue, so they act at once."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from grokdesk.agent.store.calls import Calls
from grokdesk.agent.turn import (
    ANYWHERE,
    TURN_ENDED,
    WITHDRAWN,
    Choice,
    Ending,
    RunningTurns,
    Turns,
    Within,
)
from grokdesk.db.database import Database
from grokdesk.errors import StoreUnavailable
from grokdesk.ports import Chat, Model, Queue
from grokdesk.privacy.erasure import Eraser, delete_pending_responses
from grokdesk.records import Call, CloseCards, NothingToStop, Notice, Request, ThreadRef

STOPPED = Ending(Notice("Stopped."))
NOTHING_TO_STOP = Notice("There is nothing for me to stop here.")


@dataclass
class TurnCanceller:
    db: Database
    chat: Chat
    queue: Queue
    model: Model
    running: RunningTurns = field(default_factory=RunningTurns)
    # For the word "stop": each stops a person's background work in that place, and counts it.
    stoppers: list[Callable[[Request], Awaitable[int]]] = field(default_factory=list)
    # Each is given the turn of a deleted question, once that is erased.
    on_withdraw: list[Callable[[str], Awaitable[None]]] = field(default_factory=list)

    async def watch_replicas(self) -> None:
        """Interrupt the turns running here that another replica has ended."""
        async for _ in self.db.listen(TURN_ENDED):
            with suppress(StoreUnavailable):  # the turn will still see it, at its next step
                await self._interrupt_ended()

    async def _interrupt_ended(self) -> None:
        ended = await Turns(self.db).ended_early()
        self.running.interrupt(lambda request: request.key in ended)

    async def stop(self, order: Request, *, anyones: bool) -> int:
        """Stop the person's turns in a thread or a whole channel, and count them.

        With `anyones`, the thread's running turn stops too, whoever asked for it.
        """
        return await self.cancel(order, STOPPED, *await self._targets(order, anyones=anyones))

    async def stop_said(self, order: Request, *, addressed: bool) -> None:
        """Act on the word "stop". With no mention, it may be meant for another person."""
        targets = await self._targets(order, anyones=addressed)
        others = [await stop(order) for stop in self.stoppers]
        if any(others) or await Turns(self.db).any_open(*targets):
            await self.cancel(order, STOPPED, *targets)
        elif addressed:
            await self.queue.submit(NothingToStop(order.key, order.user, order.place))

    async def withdraw(self, order: Request, turn: str) -> None:
        """Erase a deleted question, and end its turn if that is still open."""

        def chosen(work: Request | Call) -> bool:
            return work.turn == turn

        if not await Turns(self.db).exists(turn):
            return  # as for most deleted messages, which must not hold up anybody's turn
        if await Turns(self.db).any_open(chosen, Within(turn=turn)):
            await self.cancel(order, WITHDRAWN, chosen, Within(turn=turn))
        if await Eraser(self.db).erase_question(order, turn):
            clean_up = CloseCards(f"erased:{turn}", order.user, order.place, erased=True)
            await self.queue.submit(clean_up)
        for listener in self.on_withdraw:
            await listener(turn)

    async def cancel(
        self, order: Request, ending: Ending, chosen: Choice, within: Within = ANYWHERE
    ) -> int:
        """End the chosen turns, queue the redrawing of their cards, and count them."""
        order = CloseCards(order.key, order.user, order.place)
        turns = await Turns(self.db).end_chosen(order, ending, chosen, within)
        if turns is None:
            return 0
        self.running.interrupt(lambda request: request.turn in turns)
        self.queue.wake(order)
        return len(turns)

    async def close_cards(self, order: CloseCards) -> None:
        for call in await Calls(self.db).of_request(order.key):
            await self.chat.update_card(call)
        if order.erased:
            await delete_pending_responses(self.db, self.model)
            await Eraser(self.db).sweep()
            await self.db.scrub()

    async def say_nothing_to_stop(self, order: Request) -> None:
        await self.chat.whisper(order, NOTHING_TO_STOP)

    async def _targets(self, order: Request, *, anyones: bool) -> tuple[Choice, Within]:
        running = await Turns(self.db).running_in(order.place) if anyones else None

        def chosen(work: Request | Call) -> bool:
            here = order.place in (work.place, ThreadRef(work.place.channel))
            return here and (work.user == order.user or work.turn == running)

        return chosen, Within(place=order.place) if order.place.thread else Within(user=order.user)
