"""One run: traffic in waves with a fault in each, then time to recover, then the verdict."""

import asyncio
import random
import shutil
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.faults import append_entry
from bench.faults.fleet import Fleet
from bench.faults.judge import Verdict, judge
from bench.faults.manifest import ON, configure, lift_dollar_limits, match_root_manifest
from bench.faults.model import SILENCE_SECONDS, ScriptedModel
from bench.faults.openings import Openings
from bench.faults.process_faults import ProcessFaults
from bench.faults.server import throw_away_server
from bench.faults.slack_faults import inject_slack_faults
from bench.faults.traffic import PATIENCE_SECONDS, Scenario, converse, plan
from grokdesk.testing.office import Office

PEOPLE = 50
MAX_BUSY_THREADS = 20
SETTLE_SECONDS = 45


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    injected: Counter[str]
    threads: dict[int, list[str]]  # of the scenarios at fault, as people see them


async def trial(
    folder: Path,
    *,
    requests: int,
    kills: int,
    seed: int,
    replicas: int = 1,
    pauses: int = 0,
    restarts: int = 0,
) -> Result:
    rng, injected = random.Random(seed), Counter[str]()
    conversations = plan(requests, rng)
    scenarios = [scenario for conversation in conversations for scenario in conversation]
    async with AsyncExitStack() as stack:
        server = stack.enter_context(throw_away_server()) if replicas > 1 or restarts else None
        office = await stack.enter_async_context(Office(folder))
        fleet = await stack.enter_async_context(Fleet(office))
        faults = ProcessFaults(office, fleet, rng, injected)
        waves = [faults.kill] * kills + [faults.pause] * pauses
        if server:
            office.database = f"{server.url}/postgres"
            waves += [partial(faults.restart, server)] * restarts
        random.Random(seed).shuffle(waves)
        create_files(office)
        office.model.responder = ScriptedModel(scenarios, seed, injected)
        people = [office.user(f"person{number}") for number in range(PEOPLE)]
        begin = Openings(office, fleet, people).begin
        await asyncio.gather(*(fleet.start() for _ in range(replicas)))
        async with asyncio.TaskGroup() as tasks:
            longest = PATIENCE_SECONDS * len(waves)
            slack_faults = tasks.create_task(
                inject_slack_faults(office.slack, _fork(rng), injected, longest)
            )
            for wave, fault in enumerate(waves):
                await _catch_up(office)
                for conversation in conversations[wave :: len(waves)]:
                    tasks.create_task(converse(begin, rng.choice(people), conversation, _fork(rng)))
                await asyncio.sleep(rng.uniform(0.3, 0.9))
                await fault()
            slack_faults.cancel()
        await _settle(office, conversations)
        for process in list(fleet.processes):
            if code := await fleet.drain(process):
                raise RuntimeError(f"After SIGTERM the bot exited with {code}.")
        if office.model.problems:
            raise RuntimeError(f"The xAI stand-in refused requests: {office.model.problems}")
        verdict = judge(office, conversations)
    at_fault = [scenarios[number] for numbers in verdict.faults.values() for number in numbers]
    threads = {e.number: list(map(repr, e.thread.messages)) for e in at_fault if e.thread}
    return Result(verdict, injected, threads)


def create_files(office: Office) -> None:
    """Add the channels and the team's action, and lift the dollar limits."""
    lift_dollar_limits(office)
    match_root_manifest(office)
    configure(
        office,
        model={"silence_seconds": SILENCE_SECONDS},
        actions={
            "append_entry": {**ON, "approval": "requester"},
            "append_unasked": {**ON, "approval": "none"},
        },
    )
    (office.folder / "actions").mkdir()
    shutil.copy(append_entry.__file__, office.folder / "actions")
    (office.folder / append_entry.EFFECTS_FILE).touch()
    slack = office.slack
    slack.redeliver = True  # until the person runs out of patience
    slack.add_channel("joined")
    slack.add_channel("unjoined", has_bot=False)


async def _catch_up(office: Office) -> None:
    """Hold the next wave back, or on a slow machine kills outrun the bot and nothing finishes."""
    for _ in range(SETTLE_SECONDS * 20):
        if list(office.slack.statuses.values()).count("processing") <= MAX_BUSY_THREADS:
            return
        await asyncio.sleep(0.05)


async def _settle(office: Office, conversations: list[list[Scenario]]) -> None:
    """Give the bot time to finish. Whatever is wrong after that is a fault."""
    for _ in range(SETTLE_SECONDS * 2):
        if not judge(office, conversations).faults:
            return
        await asyncio.sleep(0.5)


def _fork(rng: random.Random) -> random.Random:
    """A generator of its own, so that the order in which tasks run changes nobody's choices."""
    return random.Random(rng.random())
