"""How long people wait."""

import asyncio
from time import perf_counter
from typing import Any

from bench.speed.gauges import median, percentile
from bench.speed.result import Result
from bench.speed.rig import MODEL_SECONDS, SLACK_SECONDS, Program, Question, Rig, answered, rigged

REST_SECONDS = 0.02  # between turns, so that one's bookkeeping is not timed as the next one's


async def first_text(program: Program) -> Result:
    async with rigged(program, dollar_limits=True) as rig:
        turns = [await rested_turn(rig, words=10) for _ in range(15)]  # within the streams' quota
    seconds = median(turn.visible_at - turn.sent_at for turn in turns)
    ratio = seconds / (MODEL_SECONDS + SLACK_SECONDS)
    return Result(f"{ratio:.2f} x ({seconds * 1000:.0f} ms)", ratio <= 1.10)


async def acknowledgement(program: Program) -> Result:
    """Slack sends two events for a mention. Its echoes of the answers come on top."""
    mentions, seconds = 510, 5  # a little more, since the last acks come after the 5 s
    async with rigged(program, people=100, channels=40) as rig:
        rig.slack.ack_seconds.clear()
        began = perf_counter()

        async def mention(number: int) -> Question:
            await asyncio.sleep(began + number * seconds / mentions - perf_counter())
            return await rig.ask(10)

        questions = await asyncio.gather(*map(mention, range(mentions)))
        acks = list(rig.slack.ack_seconds)
        rate = len(acks) / (perf_counter() - began)
        await answered(questions)
    worst = percentile(acks, 99) * 1000
    return Result(f"{worst:.0f} ms at {rate:.0f} events/s", worst < 100 and rate >= 200)


async def burst(program: Program, *, postgres: bool = False) -> Result:
    async with rigged(
        program, people=20, channels=20, dollar_limits=True, postgres=postgres
    ) as rig:
        began = perf_counter()
        questions = await asyncio.gather(*(rig.ask(100) for _ in range(100)))
        await answered(questions)
        seconds = max(question.done_at for question in questions) - began
        await asyncio.sleep(1)  # the calls that follow the last answer count too
        refused = rig.slack.rate_limited.total()
    return Result(f"{seconds:.1f} s, {refused} refused", seconds < 8 and not refused)


async def rested_turn(rig: Rig, **how: Any) -> Question:
    await asyncio.sleep(SLACK_SECONDS + REST_SECONDS)
    return await rig.turn(**how)
