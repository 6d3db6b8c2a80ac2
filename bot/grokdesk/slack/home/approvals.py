"""Cards that wait for the viewer. They are decided on the card, which shows the whole call."""

from grokdesk.records import Call, Json
from grokdesk.services import Services
from grokdesk.slack import blocks
from grokdesk.slack.home.panel import Viewer, header
from grokdesk.slack.markup import escape, link

MAX_CARDS = 15


async def pending_approvals(services: Services, viewer: Viewer) -> list[Json]:
    calls = [
        call
        for call in await services.store.calls.awaiting()
        if call.user == viewer.person.id or (viewer.is_admin and call.approval == "admin")
    ]
    lines = [_line(services, call) for call in calls[:MAX_CARDS]]
    if len(calls) > MAX_CARDS:
        lines.append(f"and {len(calls) - MAX_CARDS} more")
    return [header("Waiting for approval"), *blocks.sections("\n".join(lines) or "Nothing.")]


def _line(services: Services, call: Call) -> str:
    needs = ", needs an admin" if call.approval == "admin" else ""
    thread = link(services.chat.link(call.place), "Open the thread")
    return f"• `{escape(call.name)}` for <@{call.user}>{needs} · {thread}"
