"""Stopping and withdrawing turns. These orders bypass the queue, so they act at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from grokdesk.core.desk import Desk
from grokdesk.core.turn import Halt
from grokdesk.records import Call, Notice, Place, Request
from grokdesk.store.turns import Ending

STOPPED = Ending(Notice("Stopped."))
WITHDRAWN = Ending(None, erase=True)


class Halts:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._running: dict[Place, tuple[str, Halt]] = {}

    @contextmanager
    def watch(self, request: Request) -> Iterator[Halt]:
        halt = Halt()
        self._running[request.place] = (request.turn, halt)
        try:
            yield halt
        finally:
            del self._running[request.place]

    async def stop(self, order: Request, *, anyones: bool) -> int:
        """Stop the person's turns in a thread or a whole channel, and count them.

        With `anyones`, the thread's running turn stops too, whoever asked for it.
        """
        running, _ = self._running.get(order.place, ("", None))

        def chosen(work: Request | Call) -> bool:
            here = order.place in (work.place, Place(work.place.channel))
            return here and (work.user == order.user or (anyones and work.turn == running))

        return await self.halt(order, STOPPED, chosen)

    async def withdraw(self, order: Request, turn: str) -> None:
        await self.halt(order, WITHDRAWN, lambda work: work.turn == turn)

    async def halt(
        self, order: Request, ending: Ending, chosen: Callable[[Request | Call], bool]
    ) -> int:
        order = replace(order, kind="halted")
        turns = await self._desk.store.turns.halt(order, ending, chosen)
        if turns is None:
            return 0
        for turn, halt in self._running.values():
            if turn in turns:
                halt.set()
        self._desk.queue.wake(order)
        return len(turns)

    async def close_cards(self, order: Request) -> None:
        for call in await self._desk.store.calls.of_request(order.key):
            await self._desk.chat.update_card(call)
