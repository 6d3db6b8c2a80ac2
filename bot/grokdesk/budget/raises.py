"""A refusal's way out: asking the admins to raise a limit until midnight UTC.

Buttons carry only a raise's key. Messages go out from requests keyed by the raise, so that they
are sent once however many clicks come together.
"""

from dataclasses import dataclass
from typing import Any

from grokdesk.budget import meters as days
from grokdesk.budget.raise_store import Raise
from grokdesk.budget.warnings import notify_each
from grokdesk.records import Button, Click, Notice, Request, ThreadRef, usd
from grokdesk.runtime.queue import Handler
from grokdesk.services import Services

LAPSED = "That was for a day that has ended. Ask your question again."
NO_ADMINS = "I found no admin to ask. Whoever runs me can change the limits in the manifest."


@dataclass(frozen=True, kw_only=True)
class RaiseAsked(Request, kind="raise_asked"):
    is_awaited = True

    raise_key: str


@dataclass(frozen=True, kw_only=True)
class RaiseDecided(Request, kind="raise_decided"):
    is_awaited = True

    raise_key: str


class Raises:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._raises = services.store.raises
        self.buttons: dict[str, Handler[Click]] = {
            "ask_raise": self._ask,
            "grant_raise": self._decide,
            "decline_raise": self._decide,
        }
        self.handlers: dict[type[Request], Handler[Any]] = {
            RaiseAsked: self._tell_admins,
            RaiseDecided: self._tell_askers,
        }

    async def _ask(self, click: Click) -> None:
        wanted = await self._raises.ask(click.value, click.user)
        if wanted is None or wanted.day != str(days.today()):
            text = LAPSED
        elif wanted.decided_by:
            text = await self._verdict(wanted)
        elif not await self._services.directory.admins():
            text = NO_ADMINS
        else:
            await self._follow_with(RaiseAsked, click)
            text = "I have asked the admins, and will tell you what they decide."
        await self._services.chat.whisper(click, Notice(text))

    async def _decide(self, click: Click) -> None:
        services = self._services
        if not await services.is_admin(click.user):
            return await services.chat.whisper(
                click, Notice("Only an admin can decide on a raise.")
            )
        wanted = await self._raises.get(click.value)
        if wanted is None or wanted.day != str(days.today()):
            return await services.chat.revise(
                f"raise:{click.value}", Notice("This raise has lapsed.")
            )
        await self._raises.decide(wanted.key, click.user, granted=click.action == "grant_raise")
        return await self._follow_with(RaiseDecided, click)

    async def _follow_with(self, kind: type[RaiseAsked | RaiseDecided], click: Click) -> None:
        request = kind(
            f"{kind.kind}:{click.value}", click.user, ThreadRef(""), raise_key=click.value
        )
        await self._services.queue.submit(request)

    async def _tell_admins(self, request: RaiseAsked) -> None:
        services = self._services
        if wanted := await self._raises.get(request.raise_key):
            asker = await services.directory.person(request.user)
            notice = Notice(
                f"{asker.name} asks you to raise {_terms(wanted)}.",
                (
                    Button("Grant", "grant_raise", wanted.key, "primary"),
                    Button("Decline", "decline_raise", wanted.key),
                ),
            )
            await notify_each(
                services, f"raise:{wanted.key}", await services.directory.admins(), notice
            )
            # One admin may have decided while the others were still being asked.
            await self._show_verdict(wanted.key)

    async def _tell_askers(self, request: RaiseDecided) -> None:
        if verdict := await self._show_verdict(request.raise_key):
            askers = await self._raises.askers(request.raise_key)
            await notify_each(self._services, request.key, askers, verdict)

    async def _show_verdict(self, key: str) -> Notice | None:
        wanted = await self._raises.get(key)
        if not (wanted and wanted.decided_by):
            return None
        verdict = Notice(await self._verdict(wanted))
        await self._services.chat.revise(f"raise:{key}", verdict)
        return verdict

    async def _verdict(self, wanted: Raise) -> str:
        admin = await self._services.directory.person(wanted.decided_by)
        if wanted.granted:
            return f"{admin.name} raised {_terms(wanted)}. Refused questions can be asked again."
        return f"{admin.name} declined to raise {wanted.name} today."


def _terms(wanted: Raise) -> str:
    return f"{wanted.name} by {usd(wanted.ticks)}, until the end of {wanted.day} (UTC)"
