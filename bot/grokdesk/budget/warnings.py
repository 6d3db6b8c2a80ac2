"""Telling the admins that a limit is near. It is a request of its own, so no turn waits for it."""

from collections.abc import Iterable
from contextlib import suppress

from grokdesk.budget.spend import SpendWarning
from grokdesk.budget.spend import warning as warning
from grokdesk.errors import ChatRefused, OutcomeUnknown
from grokdesk.records import Notice
from grokdesk.services import Services


async def warn_admins(services: Services, request: SpendWarning) -> None:
    await notify_each(
        services, request.key, await services.directory.admins(), Notice(request.text)
    )


async def notify_each(services: Services, key: str, users: Iterable[str], notice: Notice) -> None:
    for user in users:
        with suppress(ChatRefused, OutcomeUnknown):  # the others must still hear
            await services.chat.notify(key, user, notice)
