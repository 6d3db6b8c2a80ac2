"""The list of schedules with its buttons, for `/grok schedules` and App Home."""

from grokdesk.agent.access import Access
from grokdesk.db.database import Database
from grokdesk.features.schedules.controls import Controls
from grokdesk.features.schedules.runs import title
from grokdesk.features.schedules.store import Schedule, Schedules
from grokdesk.features.schedules.times import cron_in_words
from grokdesk.records import Button, Click, Json, Request
from grokdesk.slack import blocks
from grokdesk.slack.blocks import Content
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.home import Home, Viewer, header
from grokdesk.slack.markup import escape, visible

PAGE = 10  # two blocks each, on a tab that all panels share

NONE = "No schedules. Ask me for one: “every weekday at 9, post what X says about us to #brand”."


class Listing:
    def __init__(
        self, db: Database, access: Access, chat: SlackChat, home: Home, controls: Controls
    ) -> None:
        self._schedules = Schedules(db)
        self._access = access
        self._chat = chat
        self._home = home
        self._controls = controls
        self.subcommand = Subcommand(
            "schedules [page]",
            "List, run, pause or delete schedules",
            r"schedules(?:\s+([1-9][0-9]{0,3}))?",
            self._command,
        )

    async def panel(self, viewer: Viewer) -> list[Json]:
        return [header("Schedules"), *await self._page(viewer.person.id, viewer.is_admin, 1)]

    async def click(self, click: Click) -> None:
        """Use a control, then show the list again where it was."""
        refusal = await self._controls.apply(click)
        if not click.place.channel:
            return await self._home.show(click, refusal)
        said = escape(refusal) or ("Started." if click.action == "schedule_run" else "Done.")
        page = [*blocks.sections(said), *(await self._command(click, None)).blocks]
        return await self._chat.whisper_content(click, Content("Schedules", page))

    async def _command(self, request: Request, number: str | None) -> Content:
        is_admin = await self._access.is_admin(request.user)
        return Content("Schedules", await self._page(request.user, is_admin, int(number or 1)))

    async def _page(self, user: str, is_admin: bool, number: int) -> list[Json]:
        listed, more = await self._schedules.page(user, number, PAGE, everyones=is_admin)
        if not listed:
            return blocks.sections(NONE)
        page = [block for schedule in listed for block in _entry(schedule)]
        if more > 0:
            page += blocks.small_print(f"and {more} more: `/grok schedules {number + 1}`")
        return page


def _entry(schedule: Schedule) -> list[Json]:
    where = f"<#{schedule.channel}>" if schedule.channel else "direct messages"
    when = cron_in_words(schedule.cron, schedule.zone) if schedule.cron else "Once"
    when += ", if there is news" if schedule.watch else ""
    facts = f"<@{schedule.owner}> · {escape(when)} · to {where}"
    switch = (
        Button("Resume", "schedule_resume", schedule.id)
        if schedule.paused
        else Button("Pause", "schedule_pause", schedule.id)
    )
    run = Button("Run now", "schedule_run", schedule.id)
    question = f"Delete the schedule “{visible(title(schedule))}”? This cannot be undone."
    delete = Button("Delete", "schedule_delete", schedule.id, "danger", confirm=question)
    return [
        *blocks.sections(f"{escape(visible(title(schedule)))}\n{facts}\n{_state(schedule)}"),
        *blocks.buttons([run, switch, delete]),
    ]


def _state(schedule: Schedule) -> str:
    if schedule.paused:
        return f"*Paused.* {escape(schedule.paused)}"
    if schedule.next_at is None:
        return "Its run has begun, and has no answer yet."
    return f"Next run: {blocks.when(schedule.next_at)}"
