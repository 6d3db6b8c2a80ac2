"""`/grok usage`."""

from functools import partial
from typing import Literal

from grokdesk.budget import meters as days
from grokdesk.budget.meters import person_meter, workspace_meters
from grokdesk.records import Request, usd
from grokdesk.services import Services
from grokdesk.slack.commands import Subcommand

MAX_ROWS = 20


def subcommands(services: Services) -> list[Subcommand]:
    purpose = "Show your spend (admins: everyone's)"
    return [Subcommand("usage", purpose, "usage", partial(_usage, services))]


async def spend_summary(services: Services, user: str) -> str:
    """A person's spend today against their limit, and this month."""
    spend, today = services.store.spend, days.today()
    meter = person_meter(services.manifest.limits, await services.directory.person(user), today)
    reading = await spend.read(meter, str(today))
    by_day = dict(await spend.by("day", since=f"{today:%Y-%m}-01", until=str(today), user=user))
    line = f"Today (UTC) you have spent {usd(reading.used)} of your {usd(reading.allowed)}"
    if (elsewhere := by_day.get(str(today), 0) - reading.used) > 0:
        line += f", and {usd(elsewhere)} on table jobs or in channels with their own limit"
    return f"{line}.\nThis month you have spent {usd(sum(by_day.values()))}."


def ranked(rows: list[tuple[str, int]], label: str, most: int) -> list[str]:
    lines = [f"{label.format(key)}  {usd(ticks)}" for key, ticks in rows[:most]]
    if rest := rows[most:]:
        total = usd(sum(ticks for _, ticks in rest))
        lines.append(f"{len(rest)} more  {total} (`grokdesk usage` lists them all)")
    return lines


async def _usage(services: Services, request: Request) -> str:
    lines = [await spend_summary(services, request.user)]
    if await services.is_admin(request.user):
        today = days.today()
        lines.append("*Shared limits*")
        for meter in workspace_meters(services.manifest.limits, today):
            reading = await services.store.spend.read(meter, str(today))
            aside = f", and {usd(reading.batched)} set aside for jobs" if reading.batched else ""
            lines.append(f"{meter.period}  {usd(reading.used)} of {usd(reading.allowed)}{aside}")
        lines += await _ranking(services, "user", "*This month, by person*", "<@{}>")
        lines += await _ranking(services, "channel", "*This month, by channel*", "<#{}>")
    return "\n".join(lines)


async def _ranking(
    services: Services, field: Literal["user", "channel"], title: str, label: str
) -> list[str]:
    today = days.today()
    rows = await services.store.spend.by(field, since=f"{today:%Y-%m}-01", until=str(today))
    return [title, *ranked(rows, label, MAX_ROWS)] if rows else []
