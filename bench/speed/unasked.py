"""Triggers, playbooks and deep research."""

import asyncio
import random
import re
from string import ascii_lowercase
from time import perf_counter

import aiohttp

from bench.faults import research
from bench.faults.manifest import add_playbook, add_trigger
from bench.faults.openings import UNLIMITED, post_hook
from bench.speed.gauges import median, percentile
from bench.speed.latency import first_text_of
from bench.speed.result import Result
from bench.speed.rig import MODEL_SECONDS, PATIENCE_SECONDS, Program, Rig, Unanswered, rigged
from grokdesk.testing.xai import Part, Pause, Say, Seen

ALERTS, STORM_SECONDS = 500, 60
MAX_RUNS = 10
CAUSE = "The disk is full."
PLAYBOOKS = 100


class Runs:
    """Answers the runs that triggers start, and notes when each reached the model."""

    def __init__(self, rig: Rig) -> None:
        self.began_at: list[float] = []
        self._rig = rig
        rig.office.model.responder = self._respond

    def _respond(self, seen: Seen) -> list[Part]:
        if "FIRING" not in seen.text:
            return self._rig.respond(seen)
        self.began_at.append(perf_counter())
        return [Pause(MODEL_SECONDS), Say(CAUSE)]

    async def all_answered(self) -> None:
        rooms = self._rig.slack.conversations.values()

        def answers() -> int:
            return sum(CAUSE in message.text for room in rooms for message in room.messages)

        await self._rig.slack.until(lambda: 0 < answers() == len(self.began_at), PATIENCE_SECONDS)


async def storm(program: Program, *, alike: bool) -> Result:
    """Under the shipped limits. Alerts that are not alike cannot be grouped."""

    async def prepare(rig: Rig) -> None:
        owner = rig.office.user("owner")
        on = {"message": {"channel": "#general", "from": "apps", "matches": "FIRING"}}
        add_trigger(rig.office, "triage", owner, on)

    async with rigged(program, dollar_limits=True, prepare=prepare) as rig:
        runs, channel, rng = Runs(rig), rig.office.general, random.Random(1)

        async def alert(number: int) -> None:
            await asyncio.sleep(began + number * STORM_SECONDS / ALERTS - perf_counter())
            host = "web01" if alike else "".join(rng.choices(ascii_lowercase, k=9))
            await rig.slack.app_says("monitor", channel, f"FIRING: disk at {number}% on {host}")

        began = perf_counter()
        alerts = asyncio.gather(*map(alert, range(ALERTS)))
        person = await first_text_of(rig)
        await alerts
        await runs.all_answered()
        notices = sum(each.is_bot and "skipped" in each.text for each in channel.messages)
    first, count = runs.began_at[0] - began, len(runs.began_at)
    return Result(
        f"first run after {first * 1000:.0f} ms; {count} runs, "
        f"{notices} notice; first text {person.figures}",
        first < 1 and count <= MAX_RUNS and notices == 1 and person.holds,
    )


async def webhooks(program: Program, *, postgres: bool) -> Result:
    """With no grouping or rate, so that every delivery journals a run."""
    count, seconds = 100, 5

    async def prepare(rig: Rig) -> None:
        on = {"webhook": {"secret": "${HOOK_SECRET}", "channel": "#general"}}
        add_trigger(rig.office, "builds", rig.office.user("owner"), on, **UNLIMITED)

    async with (
        rigged(program, quotas=False, postgres=postgres, prepare=prepare) as rig,
        aiohttp.ClientSession() as http,
    ):
        runs = Runs(rig)

        async def deliver(number: int) -> float:
            await asyncio.sleep(number * seconds / count)
            began = perf_counter()
            status = await post_hook(http, rig.fleet.ports[0], "builds", f"FIRING {number}")
            if status != 202:
                raise Unanswered(f"A webhook got {status}")
            return (perf_counter() - began) * 1000

        acks = await asyncio.gather(*map(deliver, range(count)))
        await rig.slack.until(lambda: len(runs.began_at) >= count, PATIENCE_SECONDS)
        await runs.all_answered()
    worst, ran = percentile(acks, 99), len(runs.began_at)
    figures = f"{worst:.0f} ms (median {median(acks):.0f}); {ran} runs"
    return Result(figures, worst < 100 and ran == count)


async def playbooks(program: Program) -> Result:
    async def prepare(rig: Rig) -> None:
        for number in range(PLAYBOOKS):
            add_playbook(rig.office, f"job-{number}")

    async with rigged(program, dollar_limits=True, prepare=prepare) as rig:
        result, seen = await first_text_of(rig), rig.office.model.requests[-1]
    listed = len(set(re.findall(r"job-\d+", str(seen.proto))))
    figures = f"{result.figures}; {listed} listed, in {seen.proto.ByteSize() / 1000:.0f} kB"
    return Result(figures, result.holds and listed == PLAYBOOKS)


async def research_overhead(program: Program) -> Result:
    """The model answers at once, so all of the time is the bot's and Slack's."""

    def respond(seen: Seen) -> list[Part]:
        if (step := research.step_of(seen)) is not None:
            return [research.perform(0, step)]
        has_called = any(message.calls for message in seen.history)
        return [Say("It has begun.") if has_called else research.proposal(0)]

    async with rigged(program) as rig:
        rig.office.model.responder = respond
        seconds = median([await _research_seconds(rig) for _ in range(5)])
    return Result(f"{seconds:.2f} s", seconds < 2)


async def _research_seconds(rig: Rig) -> float:
    slack, person = rig.slack, rig.people[0]
    thread = await person.says("@Grok research this properly", wait=False)
    await slack.until(lambda: thread.cards, PATIENCE_SECONDS)
    await asyncio.sleep(3)  # for the channel's quota of posts
    began = perf_counter()
    await person.clicks("Approve", thread.cards[0], wait=False)
    await slack.until(
        lambda: thread.files and any(research.FINDING in each.text for each in thread.replies),
        PATIENCE_SECONDS,
    )
    return perf_counter() - began
