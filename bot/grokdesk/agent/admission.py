"""Bounds on the questions that wait and on the turns at work, whichever queue runs them."""

import asyncio
from dataclasses import replace

from grokdesk.agent.canceller import TurnCanceller
from grokdesk.agent.turn import TurnCancelled
from grokdesk.records import Question, Request
from grokdesk.runtime.queue import Handler, R
from grokdesk.runtime.tasks import FairSlots
from grokdesk.services import Services


async def admit(services: Services, question: Question) -> None:
    """Submit a new question or, if too many are open, a request to say so."""

    async def submit() -> None:
        limits = services.manifest.limits
        if request := await services.store.backlog.add(
            question, most=limits.max_backlog, max_per_user=limits.max_backlog_per_user
        ):
            # One that follows another in its thread may be stopped long before its turn comes.
            services.queue.wake(replace(request, is_first_attempt=question.opens_thread))

    # Shielded, since a request that is written but not woken would wait for a restart.
    await asyncio.shield(submit())


async def admit_message(
    services: Services, question: Question, parts: frozenset[str], *, is_edit: bool
) -> bool:
    """`admit`, for a question that may come several times, and not always whole.

    True means that this copy replaces an earlier one, whose turn is to be interrupted.
    """

    async def submit() -> bool:
        limits = services.manifest.limits
        request = await services.store.backlog.add_message(
            question,
            parts,
            is_edit=is_edit,
            most=limits.max_backlog,
            max_per_user=limits.max_backlog_per_user,
        )
        if request is None:
            return False
        is_first = question.opens_thread and request.key == question.key and not is_edit
        services.queue.wake(replace(request, is_first_attempt=is_first))
        return isinstance(request, Question) and bool(request.replaces)

    return await asyncio.shield(submit())


async def note_edit(services: Services, edited: Question, when: str) -> None:
    """Have an edited message corrected wherever it waits to be answered, or has been read."""

    async def submit() -> None:
        for request in await services.store.backlog.add_edit(edited, when):
            services.queue.wake(request)

    await asyncio.shield(submit())


async def has_room_for(services: Services, request: Request) -> bool:
    limits = services.manifest.limits
    return await services.store.backlog.has_room_for(
        request, most=limits.max_backlog, max_per_user=limits.max_backlog_per_user
    )


class TurnSlots:
    def __init__(self, services: Services, canceller: TurnCanceller) -> None:
        self._turns = services.store.turns
        self._canceller = canceller
        self._slots = FairSlots(lambda: services.manifest.limits.max_concurrent_turns)

    def around(self, answer: Handler[R]) -> Handler[R]:
        async def answer_in_a_slot(request: R) -> None:
            if not (has_slot := self._slots.try_acquire(request.user)):
                request = replace(request, is_first_attempt=False)  # it may be stopped as it waits
                has_slot = await self._wait(request)
            try:
                await answer(request)
            finally:
                if has_slot:
                    self._slots.release(request.user)

        return answer_in_a_slot

    async def _wait(self, request: Request) -> bool:
        """False means that the turn has been stopped, and it needs no slot to say so."""
        with self._canceller.watch(request) as halt:
            if (await self._turns.state(request)).ending:
                return False
            try:
                await halt.run(self._slots.acquire(request.user))
            except TurnCancelled:
                return False
        return True
