"""Whether others wait while someone is forgotten, or the database is backed up."""

import asyncio
import sys
import time
from collections.abc import Awaitable
from functools import partial
from pathlib import Path

from bench.speed.gauges import median
from bench.speed.latency import rested_turn
from bench.speed.result import Result
from bench.speed.rig import Program, Rig, rigged
from grokdesk.db.database import Database, encode
from grokdesk.db.location import is_postgres, open_database
from grokdesk.records import Item

MAX_DELAY_MS = 250
TURNS, TURNS_A_THREAD = 280_000, 20
THEIR_SHARE = 50  # one thread in so many is the leaver's


async def forgetting(program: Program, *, postgres: bool) -> Result:
    async with rigged(program, quotas=False, postgres=postgres, prepare=_fill) as rig:
        leaver = next(user for user in rig.slack.users.values() if user.name == "leaver")
        await rig.slack.command(leaver, rig.office.general, "forget me")
        await rig.slack.until(lambda: rig.slack.whispers[leaver.id])
        (question,) = rig.slack.whispers[leaver.id]

        async def forget() -> None:
            await rig.slack.click(leaver, "Erase", on=question)
            while "Erased here" not in question.text:  # noqa: ASYNC110
                await asyncio.sleep(0.05)

        result = await _delay_during(rig, forget())
        return Result(result.figures, result.holds and "traces" not in question.text)


async def backup(program: Program) -> Result:
    async with rigged(program, quotas=False, prepare=_fill) as rig:
        folder, command = rig.office.folder, (sys.executable, "-m", "grokdesk", "backup", "copy.db")

        async def back_up() -> None:
            env = {"GROKDESK_DATABASE": rig.office.database}
            run = await asyncio.create_subprocess_exec(*command, cwd=folder, env=env, stdout=-1)
            await run.communicate()

        result = await _delay_during(rig, back_up())
        return Result(result.figures, result.holds and (folder / "copy.db").exists())


async def _delay_during(rig: Rig, work: Awaitable[None]) -> Result:
    async def answer_ms() -> float:
        turn = await rested_turn(rig, instant=True)
        return (turn.done_at - turn.sent_at) * 1000

    usual = median([await answer_ms() for _ in range(10)])
    began, task, times = time.monotonic(), asyncio.ensure_future(work), []
    async with asyncio.timeout(120):
        while not task.done():
            times.append(await answer_ms())
    await task
    delay, seconds = max(times) - usual, time.monotonic() - began
    figures = f"{delay:.0f} ms at worst, of {len(times)} answers in {seconds:.0f} s{_size(rig)}"
    return Result(figures, delay < MAX_DELAY_MS)


def _size(rig: Rig) -> str:
    store = rig.office.database
    return "" if is_postgres(store) else f", {Path(store).stat().st_size / 1e9:.1f} GB"


async def _fill(rig: Rig) -> None:
    store = rig.office.database
    async with open_database(rig.postgres_url if is_postgres(store) else store) as db:
        await db.run(partial(_add_turns, db, rig.office.user("leaver").id))


def _add_turns(db: Database, leaver: str) -> None:
    turns = f"""with recursive numbers (n) as
            (select 0 union all select n + 1 from numbers where n < {TURNS - 1}),
        turns as (select 'old' || n as turn, 'C0:' || (n % {TURNS // TURNS_A_THREAD}) as place,
            case when n % {THEIR_SHARE} = 0 then '{leaver}' else 'U' || (n % 997) end as who
            from numbers)"""
    now = time.time()
    db.execute(f"""{turns} insert into requests (key, turn, place, user_id, created_at)
        select turn, turn, place, who, {now} from turns""")
    db.execute(
        f"insert into threads (place, updated_at) select distinct place, {now} from requests"
    )
    words = "word " * (20 if db.is_shared else 330)  # only SQLite's file is read whole
    for item, author in ((Item("user", words), "user_id"), (Item("assistant", words), "''")):
        db.execute(f"""insert into items (key, place, turn, request, author, role, body)
            select key || ':{item.role}', place, key, key, {author}, '{item.role}', '{encode(item)}'
            from requests""")
    if db.is_shared:
        db.execute("analyze")
