"""Stopping and withdrawing turns. These orders bypass the queue, so they act at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from grokdesk.agent.tables import WITHDRAWN
from grokdesk.agent.turn import TURN_ENDED, CancelScope, Ending
from grokdesk.errors import StoreUnavailable
from grokdesk.privacy.erasure import QUICK_SCRUB_BYTES, Eraser, delete_pending_responses
from grokdesk.records import Call, CloseCards, NothingToStop, Notice, Request, ThreadRef
from grokdesk.services import Services

STOPPED = Ending(Notice("Stopped."))
NOTHING_TO_STOP = Notice("There is nothing for me to stop here.")

Choice = Callable[[Request | Call], bool]


class TurnCanceller:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._running: dict[CancelScope, Request] = {}

    @contextmanager
    def watch(self, request: Request) -> Iterator[CancelScope]:
        halt = CancelScope()
        self._running[halt] = request
        try:
            yield halt
        finally:
            del self._running[halt]

    async def follow_others(self) -> None:
        """Interrupt the turns running here that another replica has ended."""
        async for _ in self._services.store.db.listen(TURN_ENDED):
            with suppress(StoreUnavailable):  # the turn will still see it, at its next step
                ended = await self._services.store.turns.ended_early()
                for halt, request in self._running.items():
                    if request.key in ended:
                        halt.set()

    async def stop(self, order: Request, *, anyones: bool) -> int:
        """Stop the person's turns in a thread or a whole channel, and count them.

        With `anyones`, the thread's running turn stops too, whoever asked for it.
        """
        return await self.halt(order, STOPPED, await self._meant_by(order, anyones=anyones))

    async def stop_said(self, order: Request, *, addressed: bool) -> None:
        """Act on the word "stop". Said to nobody in particular, it may be talk between people."""
        if await self._services.store.turns.any_open(
            await self._meant_by(order, anyones=addressed)
        ):
            await self.stop(order, anyones=addressed)
        elif addressed:
            await self._services.queue.submit(NothingToStop(order.key, order.user, order.place))

    async def withdraw(self, order: Request, turn: str) -> None:
        """Erase a deleted question, and end its turn if that is still open."""

        def chosen(work: Request | Call) -> bool:
            return work.turn == turn

        if await self._services.store.turns.any_open(chosen):
            await self.halt(order, WITHDRAWN, chosen)
        if await Eraser(self._services.store.db).erase_question(order, turn):
            clean_up = CloseCards(f"erased:{turn}", order.user, order.place, erased=True)
            await self._services.queue.submit(clean_up)

    async def halt(self, order: Request, ending: Ending, chosen: Choice) -> int:
        order = CloseCards(order.key, order.user, order.place)
        turns = await self._services.store.turns.halt(order, ending, chosen)
        if turns is None:
            return 0
        for halt, request in self._running.items():
            if request.turn in turns:
                halt.set()
        self._services.queue.wake(order)
        return len(turns)

    async def close_cards(self, order: CloseCards) -> None:
        for call in await self._services.store.calls.of_request(order.key):
            await self._services.chat.update_card(call)
        if order.erased:
            await delete_pending_responses(self._services.store.db, self._services.model)
            await self._services.store.db.scrub(QUICK_SCRUB_BYTES)

    async def say_nothing_to_stop(self, order: Request) -> None:
        await self._services.chat.whisper(order, NOTHING_TO_STOP)

    async def _meant_by(self, order: Request, *, anyones: bool) -> Choice:
        running = await self._services.store.turns.running_in(order.place)

        def chosen(work: Request | Call) -> bool:
            here = order.place in (work.place, ThreadRef(work.place.channel))
            return here and (work.user == order.user or (anyones and work.turn == running))

        return chosen
