"""How triggers are listed, in `/grok triggers` and App Home."""

import asyncio

from grokdesk.budget.meters import Budget, today
from grokdesk.features.triggers import wording
from grokdesk.features.triggers.controls import (
    IN_MANIFEST,
    OUT_OF_SIGHT,
    TriggerControls,
    visible_channel,
)
from grokdesk.features.triggers.meters import trigger_meter
from grokdesk.features.triggers.records import Trigger
from grokdesk.features.triggers.run_log import LoggedRun, RunLog
from grokdesk.features.triggers.store import Triggers
from grokdesk.records import Json, usd
from grokdesk.slack import blocks
from grokdesk.slack.home import Home
from grokdesk.slack.markup import escape, visible
from grokdesk.unattended.jobs import page_start, shorten
from grokdesk.unattended.listing import Listing

LAST_RUNS = 3
OUTCOMES = {
    "answered": "answered",
    "silent": "had nothing to add",
    "failed": "did not finish",
    "over_limit": "reached its limit",
    "running": "at work",
    "waiting": "waits for an approval",
    "stopped": "stopped",
}


class TriggerListing(Listing[Trigger]):
    summary = "List, pause or delete triggers"
    when_empty = (
        "No triggers. Ask me for one in a channel: “when an alert fires here, look into it”."
    )

    def __init__(
        self, triggers: Triggers, budget: Budget, home: Home, controls: TriggerControls
    ) -> None:
        super().__init__(home, controls)
        self._triggers, self._log = triggers, RunLog(triggers.db)
        self._spend = budget.spend

    async def page(
        self, user: str, is_admin: bool, number: int, size: int
    ) -> tuple[list[Json], int]:
        """One's own come first. An admin also gets the others, where they can see the channel."""
        triggers = [t for t in await self._triggers.listed() if is_admin or t.owner == user]
        references = list({trigger.channel for trigger in triggers})
        found = (visible_channel(self.owners.chat.directory, user, each) for each in references)
        channels = dict(zip(references, await asyncio.gather(*found), strict=True))
        listed = [t for t in triggers if t.owner == user or channels[t.channel] is not None]
        listed.sort(key=lambda trigger: trigger.owner != user)
        start = page_start(number, size, len(listed))
        page: list[Json] = []
        for trigger in listed[start : start + size]:
            details = await self._details(trigger, channels[trigger.channel])
            page += self.entry(trigger, details, can_delete=trigger.made_in is not None)
        return page, len(listed) - start - size

    async def _details(self, trigger: Trigger, channel: str | None) -> str:
        if channel is None:
            return OUT_OF_SIGHT
        when = escape(visible(wording.when(trigger, "")))
        where = f"<#{channel}>" if channel else "any channel that I am in"
        lines = [f"<@{trigger.owner}> · {when}{where} · {wording.limits(trigger)}"]
        if not trigger.made_in:  # its title is only its name
            lines.insert(0, escape(visible(shorten(trigger.task))))
        if trigger.playbook:
            lines.append(f"It follows the playbook “{escape(visible(trigger.playbook))}”.")
        if runs := await self._log.last(trigger.id, LAST_RUNS):
            spent = await self._spend.read(trigger_meter(trigger, today()), str(today()))
            lines.append(f"It has cost {usd(spent.used)} today. Its last runs:")
        lines += [self._run(run, is_linked=bool(channel)) for run in runs] or ["No runs yet."]
        return "\n".join(lines if trigger.made_in else [*lines, IN_MANIFEST])

    def _run(self, run: LoggedRun, *, is_linked: bool) -> str:
        outcome = OUTCOMES[run.outcome]
        # With no channel of its own, a trigger may have run in one that is private to others.
        if is_linked and run.place.thread and not run.place.is_hidden:
            outcome = f"<{self.owners.chat.link(run.place)}|{outcome}>"
        return f"• {blocks.when(run.started_at)}: {outcome}, {usd(run.ticks)}"
