"""What people touch besides questions, in a large company's database."""

import asyncio
import os
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from inspect import unwrap
from pathlib import Path

from bench.faults.manifest import lift_dollar_limits, match_root_manifest
from bench.faults.server import throw_away_server
from bench.speed.gauges import median
from bench.speed.multiply import multiply
from bench.speed.relay import at_a_distance
from bench.speed.result import Result
from bench.speed.rig import Program, Unanswered
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.transcript import add_call
from grokdesk.features.reports.store import Reports
from grokdesk.features.schedules.store import Schedule, Schedules
from grokdesk.records import ExpireCard, Report, ThreadRef
from grokdesk.runtime.queue import add_request
from grokdesk.testing.colleague import Colleague
from grokdesk.testing.office import Office
from grokdesk.testing.slack import SlackStandIn
from grokdesk.testing.xai import Say

TURNS = 1_000_000
MANY = 10_000  # of schedules, of open cards, and of reports
CHANNELS = 500
COMMANDS = (
    "help",
    "actions",
    "usage",
    "stop",
    "forget me",
    "schedules 900",
    "reports sales",
    "reports absent",
)
CLI = ("--help", "slack-manifest", "usage", "audit")
DUE_AT = 2_209_107_600  # 09:00 UTC, on a day in 2040


async def commands(_: Program) -> Result:
    async with _company(quotas=False) as (office, admin):
        await admin.says("@Grok hello")
        await office.stop()
        await asyncio.to_thread(multiply, Path(office.database), TURNS)
        await office.start()
        office.model.will_call("create_schedule", task="Tell the news", cron="0 9 * * *")
        (card,) = (await admin.says("Schedule this", admin.dm)).cards
        await _add_schedules(office)
        await _add_cards_and_reports(office, admin)

        async def home() -> None:
            await office.slack.open_home(admin.user)
            await office.settled()

        times = {name: await _ms(partial(admin.runs, name)) for name in COMMANDS}
        if len(admin.whispers) != len(COMMANDS):
            raise Unanswered("a command had no reply")
        times["Home"] = await _ms(home)
        times["click"] = await _ms(partial(admin.clicks, "Approve", on=card))
        cli = {name: await _ms(partial(_run_cli, office, name)) for name in CLI}
    return Result(
        f"{_listed(times)}; CLI: {_listed(cli)}",
        max(times.values()) < 300 and max(cli.values()) < 1000,
    )


async def schedules(_: Program, *, postgres: bool) -> Result:
    async with AsyncExitStack() as stack:
        url = f"{stack.enter_context(throw_away_server()).url}/postgres" if postgres else ""
        distant = await stack.enter_async_context(at_a_distance(url)) if postgres else ""
        office, admin = await stack.enter_async_context(_company(quotas=True, database=url))
        await _add_schedules(office)
        office.database = distant or office.database
        await office.restart()  # which sets their timers

        async def ask() -> None:
            thread = await admin.says("@Grok hello", wait=False)
            try:
                await office.slack.until(lambda: thread.answers, timeout=20)
            except AssertionError:
                raise Unanswered("a question had no answer after 20 s") from None

        await ask()
        office.seconds_ahead = DUE_AT - time.time()
        office.bot.queue.check_clock()
        waits = []
        for _second in range(10):
            waits.append(await _ms(ask))
            await asyncio.sleep(1)
        db = office.bot.services.db
        count = "select count(*) from requests where key like ? and (body is not null or ? = 1)"
        begun = await db.run(lambda: db.value(count, "run:%", 1))
        timers = await db.run(lambda: db.value(count, "schedule:%", 0))
        refused = office.slack.rate_limited.total()
    return Result(
        f"first words in {median(waits):.0f} ms (slowest {max(waits):.0f}), "
        f"{begun} runs begun, {timers} timers kept, {refused} x 429",
        median(waits) < 300 and begun > 100 and timers >= MANY and not refused,
    )


@asynccontextmanager
async def _company(*, quotas: bool, database: str = "") -> AsyncIterator[tuple[Office, Colleague]]:
    """Slack and the model answer at once, so that all the time is the bot's."""
    slack = SlackStandIn()
    slack.enforce_quotas = quotas
    with tempfile.TemporaryDirectory(prefix="grokdesk-speed-") as folder:
        async with Office(Path(folder), slack) as office:
            # Or the bot would take the schedules' time for a fast clock's, and move it.
            office.seconds_ahead = DUE_AT - 3600 - time.time()
            office.database = database or office.database
            lift_dollar_limits(office)
            match_root_manifest(office)
            office.model.responder = lambda _: [Say(["Done."])]
            admin = office.user("admin", admin=True)
            # Before the bot lists them, since the stand-in sends no event for these.
            for number in range(CHANNELS):
                office.user(f"owner{number}")
                slack.add_channel(f"team{number}")
            await office.start()
            yield office, admin


async def _add_schedules(office: Office) -> None:
    """Twenty for each of 500 people, who each have a channel."""
    db, slack = office.bot.services.db, office.slack
    owners = [each.id for each in slack.users.values() if each.name.startswith("owner")]
    channels = [each.id for each in slack.conversations.values() if each.name.startswith("team")]

    def add() -> None:
        for n in range(MANY):
            owner, channel = owners[n % CHANNELS], channels[n % CHANNELS]
            schedule = Schedule(
                id=f"{n:012}", owner=owner, origin=ThreadRef(channel), task="Tell the news",
                channel=channel, cron="0 9 * * *", at=0, zone="UTC", watch=False, private=False,
                next_at=DUE_AT,
            )  # fmt: skip
            unwrap(Schedules.add)(Schedules(db), schedule, MANY)

    await db.run(add)


async def _add_cards_and_reports(office: Office, reader: Colleague) -> None:
    """Other people's cards, and reports of 5 kB in channels that the reader is in."""
    db = office.bot.services.db
    (call,) = await Calls(db).awaiting()
    rooms = [office.slack.add_channel(f"room{n}", members=[reader.id]) for n in range(CHANNELS)]

    def add() -> None:
        for n in range(MANY):
            key, place = f"copy{n}", ThreadRef(rooms[n % CHANNELS].id, f"{n}.1")
            add_call(db, replace(call, id=key, turn=key, request=key, user="UOTHER", place=place))
            add_request(db, ExpireCard(key, "UOTHER", place, call=key, due_at=DUE_AT))
            report = Report(key, place, key, "UOTHER", "Sales", "grew " * 1000, (), n)
            unwrap(Reports.save)(Reports(db), report)

    await db.run(add)


async def _run_cli(office: Office, command: str) -> None:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "grokdesk", command),
        cwd=office.folder,
        env=os.environ | office.environment,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.DEVNULL,
    )
    if await process.wait():
        raise RuntimeError(f"grokdesk {command} failed.")


async def _ms(work: Callable[[], Awaitable[object]]) -> float:
    began = time.perf_counter()
    await work()
    return (time.perf_counter() - began) * 1000


def _listed(times: dict[str, float]) -> str:
    return ", ".join(f"{name} {ms:.0f}" for name, ms in times.items()) + " ms"
