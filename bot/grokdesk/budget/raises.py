"""Messages to admins about money: warnings, and asking them to raise a limit for the day.

Buttons carry only a raise's key. Messages go out from requests keyed by the raise, so that they
are sent once however many clicks come together.
"""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from grokdesk.budget import meters as days
from grokdesk.budget.raise_store import Raise, Raises, end_of
from grokdesk.budget.totals import SpendWarning
from grokdesk.db.database import Database
from grokdesk.errors import ChatRefused, OutcomeUnknown
from grokdesk.ports import Chat, Directory, Queue
from grokdesk.records import Button, Click, Notice, Request, ThreadRef, usd, utc
from grokdesk.runtime.queue import Handler

LAPSED = "That was for a day that has ended. Ask your question again."
NO_ADMINS = "I found no admin to ask. Whoever runs me can change the limits in my settings."


@dataclass(frozen=True, kw_only=True)
class RaiseAsked(Request, kind="raise_asked"):
    is_awaited = True

    raise_key: str


@dataclass(frozen=True, kw_only=True)
class RaiseDecided(Request, kind="raise_decided"):
    is_awaited = True

    raise_key: str


class BudgetHandlers:
    def __init__(
        self,
        db: Database,
        chat: Chat,
        directory: Directory,
        queue: Queue,
        is_admin: Callable[[str], Awaitable[bool]],
    ) -> None:
        self._raises = Raises(db)
        self._chat = chat
        self._directory = directory
        self._queue = queue
        self._is_admin = is_admin
        self.buttons: dict[str, Handler[Click]] = {
            "ask_raise": self._ask,
            "grant_raise": self._decide,
            "decline_raise": self._decide,
        }
        self.handlers: dict[type[Request], Handler[Any]] = {
            SpendWarning: self._warn_admins,
            RaiseAsked: self._tell_admins,
            RaiseDecided: self._tell_askers,
        }

    async def _warn_admins(self, request: SpendWarning) -> None:
        await self._notify_each(request.key, await self._directory.admins(), Notice(request.text))

    async def _ask(self, click: Click) -> None:
        wanted = await self._raises.ask(click.value, click.user)
        if wanted is None or wanted.day != str(days.today()):
            text = LAPSED
        elif wanted.decided_by:
            text = await self._verdict(wanted)
        elif not await self._directory.admins():
            text = NO_ADMINS
        else:
            await self._queue_messages(RaiseAsked, click)
            text = "I have asked the admins, and will tell you what they decide."
        await self._chat.whisper(click, Notice(text, times=(end_of(days.today()),)))

    async def _decide(self, click: Click) -> None:
        if not await self._is_admin(click.user):
            return await self._chat.whisper(click, Notice("Only an admin can decide on a raise."))
        wanted = await self._raises.get(click.value)
        if wanted is None or wanted.day != str(days.today()):
            return await self._chat.revise(
                f"raise:{click.value}", Notice("This raise has lapsed, since its day has ended.")
            )
        await self._raises.decide(wanted.key, click.user, granted=click.action == "grant_raise")
        return await self._queue_messages(RaiseDecided, click)

    async def _queue_messages(self, kind: type[RaiseAsked | RaiseDecided], click: Click) -> None:
        request = kind(
            f"{kind.kind}:{click.value}", click.user, ThreadRef(""), raise_key=click.value
        )
        await self._queue.submit(request)

    async def _tell_admins(self, request: RaiseAsked) -> None:
        if wanted := await self._raises.get(request.raise_key):
            asker = await self._directory.person(request.user)
            notice = Notice(
                f"{asker.name} asks you to raise {_terms(wanted)}.",
                (
                    Button("Grant", "grant_raise", wanted.key, "primary"),
                    Button("Decline", "decline_raise", wanted.key),
                ),
                (_end(wanted),),
            )
            await self._notify_each(f"raise:{wanted.key}", await self._directory.admins(), notice)
            # One admin may have decided while the others were still being asked.
            await self._show_verdict(wanted.key)

    async def _tell_askers(self, request: RaiseDecided) -> None:
        if verdict := await self._show_verdict(request.raise_key):
            askers = await self._raises.askers(request.raise_key)
            await self._notify_each(request.key, askers, verdict)

    async def _show_verdict(self, key: str) -> Notice | None:
        wanted = await self._raises.get(key)
        if not (wanted and wanted.decided_by):
            return None
        verdict = Notice(await self._verdict(wanted), times=(_end(wanted),))
        await self._chat.revise(f"raise:{key}", verdict)
        return verdict

    async def _verdict(self, wanted: Raise) -> str:
        admin = await self._directory.person(wanted.decided_by)
        if wanted.granted:
            return f"{admin.name} raised {_terms(wanted)}. Refused questions can be asked again."
        return f"{admin.name} declined to raise {wanted.name} today."

    async def _notify_each(self, key: str, users: Iterable[str], notice: Notice) -> None:
        for user in users:
            with suppress(ChatRefused, OutcomeUnknown):  # the others must still be told
                await self._chat.notify(key, user, notice)


def _terms(wanted: Raise) -> str:
    return f"{wanted.name} by {usd(wanted.ticks)}, until {utc(_end(wanted))}"


def _end(wanted: Raise) -> float:
    return end_of(date.fromisoformat(wanted.day))
