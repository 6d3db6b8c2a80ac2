"""The App Home tab, which is a list of panels. A feature adds one with `Parts(panels=...)`."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from grokdesk.agent.access import Access
from grokdesk.db.database import Database, decode
from grokdesk.ports import Chat, Directory
from grokdesk.records import Call, Click, Json, Person, Request
from grokdesk.runtime.queue import Handler
from grokdesk.slack import blocks
from grokdesk.slack.api import SlackApi
from grokdesk.slack.markup import escape, link

MAX_BLOCKS = 100  # Slack's limit, for all panels together
MAX_CARDS = 15
FOR_GUESTS = "Mention me in a channel, and I will answer. Actions are not open to guests."


@dataclass(frozen=True)
class Viewer:
    """The person who opened the tab. Guests are shown no panels."""

    person: Person
    is_admin: bool


# Returns Block Kit blocks: usually `[header("Title"), *blocks.sections(mrkdwn)]`.
Panel = Callable[[Viewer], Awaitable[list[Json]]]


def header(text: str) -> Json:
    return {"type": "header", "text": blocks.plain(text)}


class Home:
    def __init__(
        self, api: SlackApi, directory: Directory, access: Access, panels: Sequence[Panel]
    ) -> None:
        self._api = api
        self._directory = directory
        self._access = access
        self._panels = panels

    async def show(self, request: Request, warning: str = "") -> None:
        """Draw the tab for the request's user."""
        is_admin = await self._access.is_admin(request.user)
        viewer = Viewer(await self._directory.person(request.user), is_admin)
        page = blocks.sections(f":warning: {escape(warning)}") if warning else []
        if viewer.person.is_guest:
            page += blocks.sections(FOR_GUESTS)
        else:
            page += [block for panel in self._panels for block in await panel(viewer)]
        view: Json = {"type": "home", "blocks": page[:MAX_BLOCKS]}
        await self._api.call("views.publish", user_id=request.user, view=view)

    def control(self, on_click: Callable[[Click], Awaitable[str]]) -> Handler[Click]:
        """Make the handler for a panel's button or menu, which redraws the tab afterwards.

        `on_click` returns a warning to show at the top, or "" if all went well.
        """

        async def handle(click: Click) -> None:
            await self.show(click, await on_click(click))

        return handle


def _waiting_for(db: Database, viewer: Viewer) -> tuple[list[Call], int]:
    """The oldest calls that the viewer asked for or may decide, and how many more there are."""
    user, own = viewer.person.id, f'%"user": "{viewer.person.id}"%'
    patterns = own, '%"approval": "admin"%' if viewer.is_admin else own
    source = """calls where state <> 'finished' and state = 'awaiting'
        and (body like ? or body like ?)"""
    bodies = db.column(f"select body from {source} order by position limit ?", *patterns, MAX_CARDS)
    # A pattern can also match what a card shows, so the fields have the last word.
    calls = [
        call
        for call in (decode(Call, body) for body in bodies)
        if call.user == user or (viewer.is_admin and call.approval == "admin")
    ]
    return calls, db.value(f"select count(*) from {source}", *patterns) - len(bodies)


async def approvals_panel(db: Database, chat: Chat, viewer: Viewer) -> list[Json]:
    """List the cards that wait for the viewer. Only the card shows enough to decide on."""

    def line(call: Call) -> str:
        needs = ", needs an admin" if call.approval == "admin" else ""
        thread = link(chat.link(call.place), "Open the thread")
        return f"• `{escape(call.name)}` for <@{call.user}>{needs} · {thread}"

    waiting, more = await db.read(lambda: _waiting_for(db, viewer))
    lines = [line(call) for call in waiting]
    if more > 0:
        lines.append(f"and {more} more")
    return [header("Waiting for approval"), *blocks.sections("\n".join(lines) or "Nothing.")]
