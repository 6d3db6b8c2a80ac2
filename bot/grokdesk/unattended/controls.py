"""Pause, resume and delete. Rights are looked up at the click."""

from abc import ABC, abstractmethod
from typing import Generic

from grokdesk.agent.canceller import STOPPED, TurnCanceller
from grokdesk.agent.turn import Within
from grokdesk.errors import ActionError
from grokdesk.policy import Manage, PolicyContext
from grokdesk.records import Channel, Click, Notice, Request
from grokdesk.unattended.jobs import J
from grokdesk.unattended.owners import Owners


class Controls(ABC, Generic[J]):
    """A button's handler may raise an ActionError, whose words the person is shown."""

    def __init__(self, owners: Owners, canceller: TurnCanceller) -> None:
        self.owners = owners
        self._canceller = canceller
        self.buttons = {
            f"{owners.noun}_pause": self._pause,
            f"{owners.noun}_resume": self._resume,
            f"{owners.noun}_delete": self._delete,
        }

    @abstractmethod
    async def find(self, click: Click) -> J | None: ...

    @abstractmethod
    async def resume(self, click: Click, job: J) -> bool:
        """False if it was not paused."""

    @abstractmethod
    async def delete(self, click: Click, job: J) -> None: ...

    @abstractmethod
    def turn_prefix(self, job: J) -> str:
        """How the keys of the turns of its runs, and of no others, begin."""

    async def apply(self, click: Click) -> str:
        """Carry out a click or, if that cannot be done, say why."""
        if (job := await self.find(click)) is None:
            return f"That {self.owners.noun} no longer exists."
        person = await self.owners.chat.directory.person(click.user, fresh=True)
        context = PolicyContext(person, Channel(""))
        if refusal := self.owners.access.decide(context, Manage(job.owner)).refusal:
            return refusal
        try:
            await self.buttons[click.action](click, job)
        except ActionError as error:
            return str(error)
        return ""

    async def _pause(self, click: Click, job: J) -> None:
        by = "its owner" if click.user == job.owner else "an admin"
        await self.owners.save_pause(click.key, click.user, job.id, f"Stopped by {by}.")
        await self._tell_owner(click, job, "paused")

    async def _resume(self, click: Click, job: J) -> None:
        if await self.resume(click, job):
            await self._tell_owner(click, job, "resumed")

    async def _delete(self, click: Click, job: J) -> None:
        await self.delete(click, job)
        order = Request(f"halt:{click.key}", click.user, click.place)
        runs = Within(turn_prefix=self.turn_prefix(job))
        await self._canceller.cancel(order, STOPPED, lambda _: True, runs)
        await self._tell_owner(click, job, "deleted")

    async def _tell_owner(self, click: Click, job: J, done: str) -> None:
        if click.user != job.owner:
            admin = await self.owners.chat.directory.person(click.user)
            notice = Notice(f"{admin.name} {done} your {self.owners.noun} “{job.title}”.")
            await self.owners.tell(f"{click.key}:told", job, notice)
