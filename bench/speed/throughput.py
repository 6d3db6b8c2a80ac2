"""How many turns the bot gets through when neither the model nor a quota holds it up."""

import asyncio
import os
from time import perf_counter

from bench.speed.result import Result
from bench.speed.rig import Program, rigged

PEOPLE = 40  # each asks again as soon as they are answered
SECONDS = 8
MIN_ON_SQLITE = 111
MIN_ON_POSTGRES = 50
MIN_GAIN = 1.7
CORES_FOR_TWO = 4  # one each for the replicas, the server and the stand-ins


async def turns_a_second(program: Program, *, postgres: bool) -> Result:
    rate, cpu_ms = await _measure(program, postgres, 1)
    return Result(
        f"{rate:.0f} a second, {cpu_ms:.1f} ms of the bot's CPU each",
        rate >= (MIN_ON_POSTGRES if postgres else MIN_ON_SQLITE),
    )


async def two_replicas(program: Program) -> Result:
    (one, _), (two, _) = [await _measure(program, True, count) for count in (1, 2)]
    cores = len(os.sched_getaffinity(0))
    return Result(
        f"{two:.0f} a second, {two / one:.2f} x one replica, on {cores} cores",
        two >= (MIN_GAIN * one if cores >= CORES_FOR_TWO else MIN_ON_POSTGRES),
    )


async def _measure(program: Program, postgres: bool, replicas: int) -> tuple[float, float]:
    """Turns a second, and the first replica's milliseconds of CPU for each."""
    async with rigged(
        program, people=PEOPLE, channels=PEOPLE, quotas=False, postgres=postgres, replicas=replicas
    ) as rig:
        before, cpu, began = len(rig.questions), rig.gauges.cpu_seconds, perf_counter()

        async def keep_asking() -> None:
            while perf_counter() < began + SECONDS:
                await rig.turn(10, instant=True)

        await asyncio.gather(*(keep_asking() for _ in range(PEOPLE)))
        turns = len(rig.questions) - before
        return turns / (perf_counter() - began), (rig.gauges.cpu_seconds - cpu) * 1000 / turns
