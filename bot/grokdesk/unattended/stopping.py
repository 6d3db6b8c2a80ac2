"""Stops long work in a thread, such as research or a table job, by its button or by an order."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from grokdesk.agent.access import Access
from grokdesk.policy import Manage
from grokdesk.records import Click, Notice, Request, ThreadRef


class Work(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def user(self) -> str: ...

    @property
    def place(self) -> ThreadRef: ...


@dataclass(frozen=True)
class WorkStopper:
    access: Access
    running: Callable[[], Awaitable[Sequence[Work]]]
    request_stop: Callable[[Work], Awaitable[object]]
    when_ended: Notice
    when_stopping: Notice | None = None  # for work that takes a while to stop

    async def on_click(self, click: Click) -> None:
        """Stop the work whose id is the button's value, for its owner or an admin."""
        if notice := await self._stop_clicked(click):
            await self.access.chat.whisper(click, notice)

    async def stop(self, order: Request) -> int:
        """Stop a person's work in the order's thread or channel, and count it."""
        theirs = (each for each in await self.running() if each.user == order.user)
        here = [w for w in theirs if order.place in (w.place, ThreadRef(w.place.channel))]
        for work in here:
            await self.request_stop(work)
        return len(here)

    async def _stop_clicked(self, click: Click) -> Notice | None:
        work = next((each for each in await self.running() if each.id == click.value), None)
        if work is None:
            return self.when_ended
        context = await self.access.context(click, fresh=True)
        if refusal := self.access.decide(context, Manage(work.user)).refusal:
            return Notice(refusal)
        await self.request_stop(work)
        return self.when_stopping
