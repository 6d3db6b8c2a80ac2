"""How long people wait."""

import asyncio
from itertools import pairwise
from time import perf_counter
from typing import Any

from bench.speed.gauges import median, percentile
from bench.speed.result import Result
from bench.speed.rig import (
    MODEL_SECONDS,
    PATIENCE_SECONDS,
    SLACK_SECONDS,
    WORDS_A_SECOND,
    Program,
    Question,
    Rig,
    answered,
    rigged,
)

REST_SECONDS = 0.02  # between turns, so that one's bookkeeping is not timed as the next one's


async def first_text(program: Program) -> Result:
    async with rigged(program, dollar_limits=True) as rig:
        return await first_text_of(rig)


async def first_text_of(rig: Rig) -> Result:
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


async def long_answers(program: Program, *, postgres: bool) -> Result:
    """Slack has 20 streams a minute, and warming up takes some. The rest post and update."""
    async with rigged(program, people=6, channels=6, postgres=postgres) as rig:
        questions = await asyncio.gather(*(rig.ask(20 * WORDS_A_SECOND) for _ in range(30)))
        stillest = max(await asyncio.gather(*map(_longest_pause, questions)))
        await answered(questions)
        refused = rig.slack.rate_limited.total()
    first = max(question.visible_at - question.sent_at for question in questions)
    figures = f"{first:.1f} s, {refused} refused; text stands still for at most {stillest:.0f} s"
    return Result(figures, first < 3 and not refused)


async def _longest_pause(question: Question) -> float:
    """Watch an answer until it ends, and return the longest time between two changes to it."""
    first_seen: dict[int, float] = {}  # by length
    while not question.done_at and perf_counter() < question.sent_at + PATIENCE_SECONDS:
        if length := sum(len(reply.markdown) for reply in question.replies):
            first_seen.setdefault(length, perf_counter())
        await asyncio.sleep(0.1)
    return max((b - a for a, b in pairwise([*first_seen.values(), perf_counter()])), default=0)


async def rested_turn(rig: Rig, **how: Any) -> Question:
    await asyncio.sleep(SLACK_SECONDS + REST_SECONDS)
    return await rig.turn(**how)
