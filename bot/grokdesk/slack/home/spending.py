"""The viewer's spend and, for admins, everyone's."""

from datetime import timedelta
from typing import Literal

from grokdesk.core.desk import Desk
from grokdesk.core.money import days
from grokdesk.records import Json
from grokdesk.slack import blocks
from grokdesk.slack.commands.usage import ranked, spend_summary
from grokdesk.slack.home.panel import Viewer, header

DAYS = 30
MOST_ROWS = 10

_BREAKDOWNS: list[tuple[Literal["day", "user", "channel"], str, str]] = [
    ("day", "By day", "{}"),
    ("user", "By person", "<@{}>"),
    ("channel", "By channel", "<#{}>"),
]


async def spending(desk: Desk, viewer: Viewer) -> list[Json]:
    page = [header("Spend"), *blocks.sections(await spend_summary(desk, viewer.person.id))]
    if not viewer.is_admin:
        return page
    today = days.today()
    since = today - timedelta(days=DAYS - 1)
    for field, title, label in _BREAKDOWNS:
        rows = await desk.store.spend.by(field, since=str(since), until=str(today))
        lines = ranked(rows, label, MOST_ROWS)
        page += blocks.sections("\n".join([f"*{title}*, last {DAYS} days", *(lines or ["None."])]))
    return page
