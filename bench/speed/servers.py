"""MCP servers with many tools, and with many people connected."""

from time import perf_counter

from bench.faults.manifest import configure
from bench.speed.latency import first_text_of
from bench.speed.result import Result
from bench.speed.rig import Program, Rig, rigged
from bench.speed.vendor import LABELS, serving_vendor


async def many_tools(program: Program) -> Result:
    began = perf_counter()
    async with rigged(program, dollar_limits=True) as rig:
        start_with_none = rig.questions[0].done_at - began
        with_none = (await rig.turn(instant=True)).request_bytes

    async with serving_vendor() as vendor:

        async def prepare(rig: Rig) -> None:
            configure(rig.office, **vendor.manifest())

        began = perf_counter()
        async with rigged(program, dollar_limits=True, prepare=prepare) as rig:
            start = rig.questions[0].done_at - began
            result, seen = await first_text_of(rig), rig.office.model.requests[-1]
    growth = seen.proto.ByteSize() / with_none
    figures = (
        f"{result.figures}; prompt {growth:.2f} x {with_none / 1000:.0f} kB; "
        f"first answer {start:.1f} s after the start, against {start_with_none:.1f} s"
    )
    are_named = ", ".join(LABELS) in str(seen.proto.tools)
    return Result(figures, result.holds and growth <= 1.2 and are_named)
