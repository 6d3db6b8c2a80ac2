"""The viewer's spend and, for admins, everyone's."""

from datetime import timedelta
from typing import Literal

from grokdesk.budget import meters as days
from grokdesk.records import Json
from grokdesk.services import Services
from grokdesk.slack import blocks
from grokdesk.slack.commands.usage import ranked, spend_summary
from grokdesk.slack.home.panel import Viewer, header

DAYS = 30
MAX_ROWS = 10

_BREAKDOWNS: list[tuple[Literal["day", "user", "channel"], str, str]] = [
    ("day", "By day", "{}"),
    ("user", "By person", "<@{}>"),
    ("channel", "By channel", "<#{}>"),
]


async def spending(services: Services, viewer: Viewer) -> list[Json]:
    page = [header("Spend"), *blocks.sections(await spend_summary(services, viewer.person.id))]
    if not viewer.is_admin:
        return page
    today = days.today()
    since = today - timedelta(days=DAYS - 1)
    for field, title, label in _BREAKDOWNS:
        rows = await services.store.spend.by(field, since=str(since), until=str(today))
        lines = ranked(rows, label, MAX_ROWS)
        page += blocks.sections("\n".join([f"*{title}*, last {DAYS} days", *(lines or ["None."])]))
    return page
