"""The App Home tab. Each feature that belongs there supplies a panel."""

from collections.abc import Awaitable, Callable, Sequence

from grokdesk.records import Click, Json, Request
from grokdesk.runtime.queue import Handler
from grokdesk.services import Services
from grokdesk.slack import blocks
from grokdesk.slack.api import SlackApi
from grokdesk.slack.home.panel import Panel, Viewer
from grokdesk.slack.markup import escape

MAX_BLOCKS = 100
FOR_GUESTS = "Mention me in a channel, and I will answer. Actions are not open to guests."


class Home:
    def __init__(self, services: Services, api: SlackApi, panels: Sequence[Panel]) -> None:
        self._services = services
        self._api = api
        self._panels = panels

    async def show(self, request: Request, message: str = "") -> None:
        services = self._services
        is_admin = await services.is_admin(request.user)
        viewer = Viewer(await services.directory.person(request.user), is_admin)
        page = blocks.sections(f":warning: {escape(message)}") if message else []
        if viewer.person.is_guest:
            page += blocks.sections(FOR_GUESTS)
        else:
            page += [block for panel in self._panels for block in await panel(services, viewer)]
        view: Json = {"type": "home", "blocks": page[:MAX_BLOCKS]}
        await self._api.call("views.publish", user_id=request.user, view=view)

    def control(self, use: Callable[[Services, Click], Awaitable[str]]) -> Handler[Click]:
        """Handle a control, then show the tab again, with the reason if it was refused."""

        async def handle(request: Click) -> None:
            await self.show(request, await use(self._services, request))

        return handle
