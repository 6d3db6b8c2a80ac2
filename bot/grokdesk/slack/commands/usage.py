"""What has been spent: `/grok usage`, and the Spend panel in App Home."""

from collections import Counter
from datetime import date, timedelta

from grokdesk.agent.access import Access
from grokdesk.budget import meters
from grokdesk.budget.raise_store import end_of
from grokdesk.budget.reports import Grouping, SpendReports
from grokdesk.budget.spend import Spend
from grokdesk.config import ManifestFile
from grokdesk.ports import Directory
from grokdesk.records import Command, Json, usd
from grokdesk.slack import blocks
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.home import Viewer, header
from grokdesk.slack.place_names import place_name

MAX_ROWS = 20
MAX_PANEL_ROWS = 10
PANEL_DAYS = 30
OUTSIDE = "Outside Slack"

_NOUNS: dict[Grouping, str] = {"day": "day", "user": "person", "channel": "channel"}


class UsageReport:
    def __init__(
        self, spend: Spend, manifest_file: ManifestFile, directory: Directory, access: Access
    ) -> None:
        self._spend = spend
        self._reports = SpendReports(spend.db)
        self._manifest_file = manifest_file
        self._directory = directory
        self._access = access
        self.command = Subcommand(
            "usage", "Show your spend (admins: everyone's)", "usage", self._usage
        )

    async def panel(self, viewer: Viewer) -> list[Json]:
        page = [header("Spend"), *blocks.sections(await self.summary(viewer.person.id))]
        if viewer.is_admin:
            for grouping, noun in _NOUNS.items():
                lines = await self._ranking(grouping, MAX_PANEL_ROWS, viewer.person.id) or ["None."]
                span = f"last {PANEL_DAYS} days" if grouping == "day" else "this month"
                page += blocks.sections("\n".join([f"*By {noun}*, {span}", *lines]))
        return page

    async def summary(self, user: str) -> str:
        """A person's spend today against their limit, and this month."""
        limits, today = self._manifest_file.current.limits, meters.today()
        meter = meters.person_meter(limits, await self._directory.person(user), today)
        reading = await self._spend.read(meter, str(today))
        in_day, in_month = await self._reports.of_person(user, str(today))
        line = f"Today you have spent {usd(reading.used)} of your {usd(reading.allowed)}"
        if (elsewhere := in_day - reading.used) > 0:
            line += f", and {usd(elsewhere)} on background work or in channels with their own limit"
        line += f". Your limit resets {blocks.when(end_of(today))}"
        return f"{line}.\nThis month you have spent {usd(in_month)}."

    async def _usage(self, command: Command) -> str:
        lines, today = [await self.summary(command.user)], meters.today()
        if not await self._access.is_admin(command.user):
            return lines[0]
        lines.append("*Shared limits*")
        for meter in meters.workspace_meters(self._manifest_file.current.limits, today):
            reading = await self._spend.read(meter, str(today))
            period = "This month" if meter.span == "month" else "Today"
            line = f"{period}  {usd(reading.used)} of {usd(reading.allowed)}"
            if reading.batched:
                line += f", and {usd(reading.batched)} set aside for background work"
            lines.append(line)
        for grouping in ("user", "channel"):
            if ranking := await self._ranking(grouping, MAX_ROWS, command.user):
                lines += [f"*This month, by {_NOUNS[grouping]}*", *ranking]
        return "\n".join(lines)

    async def _ranking(self, grouping: Grouping, max_rows: int, admin: str) -> list[str]:
        today = meters.today()
        since = until = f"{today:%Y-%m}"
        if grouping == "day":
            since, until = str(today - timedelta(days=PANEL_DAYS - 1)), str(today)
        ranking = await self._reports.ranking(grouping, since, until, max_rows)
        totals, counts = Counter[str](), Counter[str]()
        for key, ticks in ranking.top:
            label = await self._label(grouping, key, admin)
            totals[label] += ticks
            counts[label] += 1
        lines = [
            f"{label}{f' ({counts[label]})' if counts[label] > 1 else ''}  {usd(ticks)}"
            for label, ticks in (totals.items() if grouping == "day" else totals.most_common())
        ]
        if ranking.others:
            total = usd(ranking.other_ticks)
            lines.append(f"{ranking.others} more  {total}")
        return lines

    async def _label(self, grouping: Grouping, key: str, admin: str) -> str:
        if grouping == "day":
            return f"{date.fromisoformat(key):%a %-d %b}"
        if not key:
            return OUTSIDE
        return f"<@{key}>" if grouping == "user" else await place_name(self._directory, key, admin)
