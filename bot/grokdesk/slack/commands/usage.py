"""What has been spent: `/grok usage`, and the Spend panel in App Home."""

from datetime import date, timedelta
from typing import Literal

from grokdesk.agent.access import Access
from grokdesk.budget import meters
from grokdesk.budget.spend import Spend
from grokdesk.config import ManifestFile
from grokdesk.ports import Directory
from grokdesk.records import Command, Json, usd
from grokdesk.slack import blocks
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.home import Viewer, header

MAX_ROWS = 20
MAX_PANEL_ROWS = 10
PANEL_DAYS = 30

Grouping = Literal["day", "user", "channel"]

_LABELS: dict[Grouping, str] = {"day": "{}", "user": "<@{}>", "channel": "<#{}>"}
_NOUNS: dict[Grouping, str] = {"day": "day", "user": "person", "channel": "channel"}


class UsageReport:
    def __init__(
        self, spend: Spend, manifest_file: ManifestFile, directory: Directory, access: Access
    ) -> None:
        self._spend = spend
        self._manifest_file = manifest_file
        self._directory = directory
        self._access = access
        self.command = Subcommand(
            "usage", "Show your spend (admins: everyone's)", "usage", self._usage
        )

    async def panel(self, viewer: Viewer) -> list[Json]:
        page = [header("Spend"), *blocks.sections(await self.summary(viewer.person.id))]
        if viewer.is_admin:
            since = meters.today() - timedelta(days=PANEL_DAYS - 1)
            for grouping, noun in _NOUNS.items():
                lines = await self._ranking(grouping, since, MAX_PANEL_ROWS) or ["None."]
                page += blocks.sections("\n".join([f"*By {noun}*, last {PANEL_DAYS} days", *lines]))
        return page

    async def summary(self, user: str) -> str:
        """A person's spend today against their limit, and this month."""
        limits, today = self._manifest_file.current.limits, meters.today()
        meter = meters.person_meter(limits, await self._directory.person(user), today)
        reading = await self._spend.read(meter, str(today))
        since = f"{today:%Y-%m}-01"
        by_day = dict(await self._spend.by("day", since=since, until=str(today), user=user))
        line = f"Today (UTC) you have spent {usd(reading.used)} of your {usd(reading.allowed)}"
        if (elsewhere := by_day.get(str(today), 0) - reading.used) > 0:
            line += f", and {usd(elsewhere)} on background work or in channels with their own limit"
        return f"{line}.\nThis month you have spent {usd(sum(by_day.values()))}."

    async def _usage(self, command: Command) -> str:
        lines, today = [await self.summary(command.user)], meters.today()
        if not await self._access.is_admin(command.user):
            return lines[0]
        lines.append("*Shared limits*")
        for meter in meters.workspace_meters(self._manifest_file.current.limits, today):
            reading = await self._spend.read(meter, str(today))
            line = f"{meter.period}  {usd(reading.used)} of {usd(reading.allowed)}"
            if reading.batched:
                line += f", and {usd(reading.batched)} set aside for background work"
            lines.append(line)
        for grouping in ("user", "channel"):
            if ranking := await self._ranking(grouping, today.replace(day=1), MAX_ROWS):
                lines += [f"*This month, by {_NOUNS[grouping]}*", *ranking]
        return "\n".join(lines)

    async def _ranking(self, grouping: Grouping, since: date, max_rows: int) -> list[str]:
        rows = await self._spend.by(grouping, since=str(since), until=str(meters.today()))
        lines = [f"{_LABELS[grouping].format(key)}  {usd(ticks)}" for key, ticks in rows[:max_rows]]
        if rest := rows[max_rows:]:
            total = usd(sum(ticks for _, ticks in rest))
            lines.append(f"{len(rest)} more  {total} (`grokdesk usage` lists them all)")
        return lines
