"""The App Home tab, which is a list of panels. A feature adds one with `Parts(panels=...)`."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from grokdesk.agent.access import Access
from grokdesk.errors import NO_ACTIONS_FOR_GUESTS
from grokdesk.ports import Directory
from grokdesk.records import Click, Json, Person, Request
from grokdesk.runtime.queue import Handler
from grokdesk.slack import blocks
from grokdesk.slack.api import SlackApi
from grokdesk.slack.markup import escape

MAX_BLOCKS = 100  # Slack's limit, for all panels together
FOR_GUESTS = f"Mention me in a channel, and I will answer. {NO_ACTIONS_FOR_GUESTS}"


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
