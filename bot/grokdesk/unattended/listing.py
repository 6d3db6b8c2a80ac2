"""A list of jobs with their buttons, for a `/grok` command and App Home."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic

from grokdesk.records import Button, Click, Json, Request
from grokdesk.slack import blocks
from grokdesk.slack.blocks import Content
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.home import Home, Viewer, header
from grokdesk.slack.markup import escape, visible
from grokdesk.unattended.controls import Controls
from grokdesk.unattended.jobs import J

PAGE = 10
HOME_PAGE = 5  # two blocks each, on a tab that all panels share


class Listing(ABC, Generic[J]):
    summary: str  # for `/grok help`
    when_empty: str

    def __init__(self, home: Home, controls: Controls[J]) -> None:
        self._home = home
        self._controls = controls
        self.owners, self._noun = controls.owners, controls.owners.noun
        self._heading = f"{self._noun.capitalize()}s"
        self.buttons = dict.fromkeys(controls.buttons, self._click)
        pattern = rf"{self._noun}s(?:\s+([1-9][0-9]{{0,3}}))?"
        self.subcommand = Subcommand(f"{self._noun}s [page]", self.summary, pattern, self._command)

    @abstractmethod
    async def page(
        self, user: str, is_admin: bool, number: int, size: int
    ) -> tuple[list[Json], int]:
        """The entries of a page (the last, if there are fewer), and how many jobs follow."""

    def entry(
        self, job: J, details: str, *, first: Sequence[Button] = (), can_delete: bool = True
    ) -> list[Json]:
        """A job's title, `details` in mrkdwn, and its buttons."""
        title, verb = visible(job.title), "resume" if job.paused else "pause"
        buttons = [*first, Button(verb.capitalize(), f"{self._noun}_{verb}", job.id)]
        if can_delete:
            ask = f"Delete the {self._noun} “{title}”? This cannot be undone."
            buttons.append(Button("Delete", f"{self._noun}_delete", job.id, "danger", confirm=ask))
        paused = f"\n*Paused.* {escape(job.paused)}" if job.paused else ""
        return [*blocks.sections(f"{escape(title)}\n{details}{paused}"), *blocks.buttons(buttons)]

    async def panel(self, viewer: Viewer) -> list[Json]:
        page, more = await self.page(viewer.person.id, viewer.is_admin, 1, HOME_PAGE)
        return [header(self._heading), *self._finished(page, more, "")]

    async def _click(self, click: Click) -> None:
        """Use a control, then show the list again where it was."""
        refusal = await self._controls.apply(click)
        if not click.place.channel:
            return await self._home.show(click, refusal)
        said = escape(refusal) or ("Started." if click.action.endswith("_run") else "Done.")
        page = [*blocks.sections(said), *(await self._command(click, None)).blocks]
        return await self.owners.chat.whisper_content(click, Content(self._heading, page))

    async def _command(self, request: Request, number: str | None) -> Content:
        is_admin = await self.owners.access.is_admin(request.user)
        asked = int(number or 1)
        page, more = await self.page(request.user, is_admin, asked, PAGE)
        return Content(self._heading, self._finished(page, more, f" {asked + 1}"))

    def _finished(self, page: list[Json], more: int, next_page: str) -> list[Json]:
        if more > 0:
            page += blocks.small_print(f"and {more} more: `/grok {self._noun}s{next_page}`")
        return page or blocks.sections(self.when_empty)
