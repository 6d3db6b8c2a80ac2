"""Whether a turn costs more as a thread or the database grows.

The two sides of each comparison take turns, so that a busy moment slows both.
"""

import asyncio
import tempfile
from pathlib import Path

from bench.speed.gauges import median
from bench.speed.latency import rested_turn
from bench.speed.multiply import multiply
from bench.speed.result import Result
from bench.speed.rig import SLACK_SECONDS, Program, Question, rigged

MAX_GROWTH = 1.2
SAMPLES = 21


async def long_chain(program: Program) -> Result:
    async with rigged(program, quotas=False) as rig:
        long = (await rig.turn(instant=True)).thread
        rig.slack.latency = 0  # only while the thread is built
        for _ in range(198):
            await rig.turn(instant=True, thread=long)
        rig.slack.latency = SLACK_SECONDS
        second, late = [], []
        for _ in range(SAMPLES):
            short = (await rig.turn(instant=True)).thread
            second.append(await rested_turn(rig, instant=True, thread=short))
            late.append(await rested_turn(rig, instant=True, thread=long))
    return _compare(late, second)


async def large_database(program: Program) -> Result:
    with tempfile.TemporaryDirectory(prefix="grokdesk-speed-") as folder:
        database = Path(folder, "large.db")
        async with rigged(program, database=database):
            pass  # warming up leaves one real turn
        await asyncio.to_thread(multiply, database, 1_000_000)
        async with (
            rigged(program, people=10, channels=10) as empty,
            rigged(program, people=10, channels=10, database=database) as full,
        ):
            on_empty, on_full = [], []
            for _ in range(3 * SAMPLES):
                on_empty.append(await rested_turn(empty, instant=True))
                on_full.append(await rested_turn(full, instant=True))
    return _compare(on_full, on_empty)


def _compare(large: list[Question], small: list[Question]) -> Result:
    size, small_size = (median(q.request_bytes for q in side) for side in (large, small))
    time, small_time = (median(q.overhead_ms for q in side) for side in (large, small))
    return Result(
        f"size {size / small_size:.2f} x, overhead {time / small_time:.2f} x "
        f"({time:.1f} against {small_time:.1f} ms)",
        size <= MAX_GROWTH * small_size and time <= MAX_GROWTH * small_time,
    )
