"""What the process takes of memory and of a core."""

import asyncio
from time import perf_counter

from bench.speed.gauges import Gauges, median
from bench.speed.result import Result
from bench.speed.rig import PATIENCE_SECONDS, Program, Rig, Unanswered, answered, rigged
from grokdesk.testing.xai import Gate

FLAT_MB = 3  # what the allocator may add or give back with nothing leaking
LINEAR_SLACK = 1.25  # times the proportional cost. A quadratic one would be 4 times.
IDLE_SECONDS = 10


async def in_flight(program: Program) -> Result:
    async with rigged(program, people=100, channels=40) as rig:
        gate = Gate()
        questions = [await rig.ask(100, gate=gate) for _ in range(500)]
        await _all_open(rig, len(questions))
        await asyncio.sleep(3)  # time for each to write all but its last word
        gate.release()
        await answered(questions)
        peak = rig.gauges.peak_mb
    return Result(f"{peak:.0f} MB at the peak", peak < 150)


async def an_hour(program: Program) -> Result:
    """A turn a second for an hour, run 20 at a time with no pauses. Ten minutes of it warm up."""
    async with rigged(program, people=20, channels=20, quotas=False) as rig:
        resident = []
        for _ in range(3600 // 20):
            await asyncio.gather(*(rig.turn(10, instant=True) for _ in range(20)))
            resident.append(rig.gauges.resident_mb)
    early, late = resident[len(resident) // 6], resident[-1]
    return Result(f"{early:.1f} MB, then {late:.1f} MB", late - early < FLAT_MB)


async def long_answer(program: Program) -> Result:
    # One run's CPU time varies by a third, so the lengths take turns and the medians count.
    runs = [[*await _cost(program, 8000), *await _cost(program, 32_000)] for _ in range(5)]
    short_seconds, short_mb, seconds, mb = map(median, zip(*runs, strict=True))
    most = 4 * LINEAR_SLACK
    return Result(
        f"{seconds:.1f} s and +{mb:.1f} MB; a quarter of it, "
        f"{short_seconds:.1f} s and +{short_mb:.1f} MB",
        seconds <= most * short_seconds and mb <= max(most * short_mb, FLAT_MB),
    )


async def idle(program: Program) -> Result:
    async with rigged(program) as rig:
        used, began = rig.gauges.cpu_seconds, perf_counter()
        await asyncio.sleep(IDLE_SECONDS)
        percent = 100 * (rig.gauges.cpu_seconds - used) / (perf_counter() - began)
        await rig.turn(instant=True)  # it was idle, not dead
    return Result(f"{percent:.2f}%", percent < 0.5)


async def start_up(program: Program) -> Result:
    """From the process's launch until it takes deliveries, on a database that it has used."""
    async with rigged(program) as rig:
        seconds, cpu_seconds = [], []
        for _ in range(5):
            await rig.fleet.drain(rig.fleet.processes[0])
            began = perf_counter()
            process = await rig.fleet.start()
            seconds.append(perf_counter() - began)
            cpu_seconds.append(Gauges(process.pid).cpu_seconds)
        await rig.turn(instant=True)
    figures = f"{median(seconds):.2f} s, with {median(cpu_seconds):.2f} s of CPU time"
    return Result(figures, median(seconds) < 1.5)


async def idle_memory(program: Program) -> Result:
    async with rigged(program) as rig:
        resident = rig.gauges.resident_mb
    return Result(f"{resident:.0f} MB", resident < 120)


async def _cost(program: Program, chunks: int) -> tuple[float, float]:
    """The CPU seconds and the added peak memory of one answer."""
    async with rigged(program, quotas=False) as rig:
        used, resident = rig.gauges.cpu_seconds, rig.gauges.resident_mb
        await rig.turn(chunks, instant=True)
        return rig.gauges.cpu_seconds - used, rig.gauges.peak_mb - resident


async def _all_open(rig: Rig, count: int) -> None:
    for _ in range(PATIENCE_SECONDS * 10):
        if rig.office.model.open_streams == count:
            return
        await asyncio.sleep(0.1)
    raise Unanswered(f"only {rig.office.model.open_streams} of {count} were in flight at once")
