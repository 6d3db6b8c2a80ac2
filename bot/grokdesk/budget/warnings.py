"""Telling the admins that a limit is near. It is a request of its own, so no turn waits for it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from grokdesk.budget.spend import WARNING_PERCENT
from grokdesk.errors import ChatRefused, OutcomeUnknown
from grokdesk.records import Notice, Reading, Request, ThreadRef, usd
from grokdesk.services import Services


@dataclass(frozen=True, kw_only=True)
class SpendWarning(Request, kind="spend_warning"):
    text: str


def warning(reading: Reading) -> Request:
    meter = reading.meter
    text = (
        f"Spending has reached {WARNING_PERCENT}% of {meter.name}: {usd(reading.used)} of "
        f"{usd(reading.allowed)} is spent for {meter.period} (UTC)."
    )
    return SpendWarning(f"warning:{meter.period}:{meter.scope}", "", ThreadRef(""), text=text)


async def warn_admins(services: Services, request: SpendWarning) -> None:
    await notify_each(
        services, request.key, await services.directory.admins(), Notice(request.text)
    )


async def notify_each(services: Services, key: str, users: Iterable[str], notice: Notice) -> None:
    for user in users:
        with suppress(ChatRefused, OutcomeUnknown):  # the others must still hear
            await services.chat.notify(key, user, notice)
