"""How schedules are listed, in `/grok schedules` and App Home."""

from grokdesk.features.schedules.store import Schedule, Schedules
from grokdesk.features.schedules.times import cron_in_words
from grokdesk.records import Button, Json
from grokdesk.slack import blocks
from grokdesk.slack.markup import escape
from grokdesk.unattended.listing import Listing


class ScheduleListing(Listing[Schedule]):
    summary = "List, run, pause or delete schedules"
    when_empty = (
        "No schedules. Ask me for one: “every weekday at 9, post what X says about us to #brand”."
    )

    async def page(
        self, user: str, is_admin: bool, number: int, size: int
    ) -> tuple[list[Json], int]:
        schedules = Schedules(self.owners.access.db)
        listed, more = await schedules.page(user, number, size, everyones=is_admin)
        return [block for schedule in listed for block in self._entry(schedule)], more

    def _entry(self, schedule: Schedule) -> list[Json]:
        where = f"<#{schedule.channel}>" if schedule.channel else "direct messages"
        when = cron_in_words(schedule.cron, schedule.zone) if schedule.cron else "Once"
        when += ", if there is news" if schedule.watch else ""
        details = f"<@{schedule.owner}> · {escape(when)} · to {where}"
        if schedule.next_at:
            details += f"\nNext run: {blocks.when(schedule.next_at)}"
        elif not schedule.paused:
            details += "\nIts run has begun, and has no answer yet."
        return self.entry(schedule, details, first=[Button("Run now", "schedule_run", schedule.id)])
