"""A turn at work: what its steps share, and the means to interrupt them."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from grokdesk.agent.store.turns import Ending
from grokdesk.links import LinkFilter
from grokdesk.ports import Reply
from grokdesk.records import Notice, Step, TurnRequest

T = TypeVar("T")


class TurnCancelled(Exception):
    """The turn was ended from outside."""


class EndTurn(Exception):
    """The turn ends here, and the thread is told why."""

    def __init__(self, notice: Notice, *, erase: bool = False) -> None:
        super().__init__(notice.text)
        self.ending = Ending(notice, erase)


class CancelScope:
    """Interrupts the steps that are safe to abandon. An effect is always left to finish."""

    def __init__(self) -> None:
        self.is_set = False
        self._steps: set[asyncio.Timeout] = set()

    def set(self) -> None:
        self.is_set = True
        while self._steps:  # each only once, since a second time would cut its clean-up short
            self._steps.pop().reschedule(0)

    async def run(self, work: Coroutine[Any, Any, T]) -> T:
        if self.is_set:
            work.close()
            raise TurnCancelled
        step = asyncio.timeout(None)
        try:
            async with step:
                self._steps.add(step)
                return await work
        except TimeoutError:
            if step.expired():
                raise TurnCancelled from None
            raise
        finally:
            self._steps.discard(step)


class Turn:
    """Passes progress on to the reply, with a blank line between the rounds' texts."""

    def __init__(self, request: TurnRequest, reply: Reply, halt: CancelScope) -> None:
        self.request = request
        self.scope = halt
        self.has_text = False
        self.round_has_text = False
        self._reply = reply
        self._links: LinkFilter | None = None
        self._trusted: set[str] = set()
        self._unfiltered: list[str] = []

    def begin_round(self) -> None:
        self.round_has_text = False

    def allow_only(self, urls: set[str]) -> None:
        """From now on, show a link to anything else as plain text."""
        self._trusted |= urls
        if self._links is None:
            self._links = LinkFilter(self._trusted)
            self._links.feed("".join(self._unfiltered))  # it must know if a code block is open
            self._links.flush()

    def end_round(self) -> None:
        if self._links and (rest := self._links.flush()):
            self._reply.write(rest)

    def write(self, text: str) -> None:
        if not text:
            return
        if self.has_text and not self.round_has_text:
            text = f"\n\n{text}"
        self.has_text = self.round_has_text = True
        if self._links is None:
            self._unfiltered.append(text)
            self._reply.write(text)
        elif safe := self._links.feed(text):
            self._reply.write(safe)

    def show(self, step: Step) -> None:
        self._reply.show(step)
