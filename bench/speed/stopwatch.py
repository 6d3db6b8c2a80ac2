"""Times the steps of a feature on a small and a large input, while someone else asks questions."""

import asyncio
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from time import perf_counter
from typing import Any, TypeVar

from bench.speed.gauges import Gauges, median
from bench.speed.latency import rested_turn
from bench.speed.result import Result, Row
from bench.speed.rig import PATIENCE_SECONDS, Program, Rig, Unanswered, rigged
from grokdesk.testing.colleague import Thread
from grokdesk.testing.xai import Part, Say, Seen

T = TypeVar("T")

MAX_DELAY_MS = 250
MAX_PEAK_MB, MAX_KEPT_MB = 250, 150
DONE = "All done."


def require(is_right: object, what: str) -> None:
    if not is_right:
        raise Unanswered(f"Wrong: {what}")


class Stopwatch:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.office, self.slack = rig, rig.office, rig.slack
        self.admin = rig.office.user("admin", admin=True)
        self.seconds: dict[str, list[float]] = defaultdict(list)  # by step
        self.waits: list[float] = []  # the other person's
        self.commands_mb = 0.0
        self.seen: Seen  # the model's last request for a job
        self._scripts: list[tuple[Part, ...]] = []
        rig.office.model.responder = self._respond

    @asynccontextmanager
    async def timing(self, step: str = "") -> AsyncIterator[None]:
        async def ask_meanwhile() -> None:
            while not ended.is_set():
                self.waits.append(await self.others_wait())

        began, ended = perf_counter(), asyncio.Event()
        others = asyncio.create_task(ask_meanwhile())
        try:
            yield
            self.seconds[step].append(perf_counter() - began)
        finally:
            ended.set()
            await others

    async def others_wait(self) -> float:
        turn = await rested_turn(self.rig, instant=True)
        return turn.visible_at - turn.sent_at

    def job(self, *script: Part) -> str:
        """Words to which the model responds with the script, and to its results with DONE."""
        self._scripts.append(script)
        return f"job {len(self._scripts) - 1}"

    async def ask(self, *script: Part, **message: Any) -> Thread:
        """Wait for a job's answer, or its card. `message` is as for `slack.say`."""
        text = f"<@{self.slack.bot.id}> {self.job(*script)}"
        general = self.office.general
        thread = Thread(
            general, (await self.slack.say(self.admin.user, general, text, **message)).ts
        )
        await self.until(lambda: thread.cards or any(each.thumbs for each in thread.replies))
        return thread

    async def until(self, predicate: Callable[[], T | None]) -> T:
        """It polls, since not all that is waited for is in Slack."""
        deadline = perf_counter() + PATIENCE_SECONDS
        while not (value := predicate()):
            require(perf_counter() < deadline, f"nothing came in {PATIENCE_SECONDS} s")
            await asyncio.sleep(0.005)
        return value

    async def first_text(self, step: str) -> None:
        """Time the first text of a mention in #general, with the model's usual delay."""
        turns = [await rested_turn(self.rig, room=self.office.general) for _ in range(5)]
        self.seconds[step].append(median(turn.visible_at - turn.sent_at for turn in turns))

    async def command(self, *arguments: str, **variables: str) -> bytes:
        """Run `grokdesk` beside the bot, and return what it prints."""
        with tempfile.TemporaryFile() as output:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "grokdesk", *arguments),
                cwd=self.office.folder,
                env=self.office.environment | variables,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            while process.returncode is None:
                with suppress(OSError, IndexError):  # it has just ended
                    self.commands_mb = max(self.commands_mb, Gauges(process.pid).peak_mb)
                await asyncio.sleep(0.02)
            output.seek(0)
            printed = output.read()
        require(process.returncode == 0, f"grokdesk {arguments[0]} said {printed[-300:]!r}")
        return printed

    def _respond(self, seen: Seen) -> list[Part]:
        said = "\n".join(message.text for message in seen.history)
        if not (jobs := re.findall(r"\bjob (\d+)|question \d+", said))[-1]:
            return self.rig.respond(seen)
        self.seen, script = seen, self._scripts[int(jobs[-1])]
        return list(script) if script and not seen.results else [Say(DONE)]


@dataclass(frozen=True)
class Feature:
    """`use` takes a size, times its steps and checks their results."""

    work: str  # with a place for each size
    use: Callable[[Stopwatch, int], Awaitable[None]]
    sizes: tuple[int, int]
    targets: dict[str, tuple[float, float]]  # each step's seconds, at each size
    prepare: Callable[[Rig], Awaitable[None]] | None = None

    @property
    def row(self) -> Row:
        work = self.work.format(*(f"{size:,}" for size in self.sizes))
        target = _summary(_listed(self.targets, "g"), MAX_DELAY_MS, MAX_PEAK_MB, MAX_KEPT_MB)
        return Row(work, target, self.measure, has_baseline=False)

    async def measure(self, program: Program) -> Result:
        async with rigged(program, quotas=False, prepare=self.prepare) as rig:
            watch = Stopwatch(rig)
            usual = median([await watch.others_wait() for _ in range(3)])
            for size in self.sizes:
                await self.use(watch, size)
            delay = max(0, max(watch.waits) - usual) * 1000
            peak = max(rig.gauges.peak_mb, watch.commands_mb)
            await watch.others_wait()
            kept = rig.gauges.resident_mb
        is_quick = all(
            taken < target
            for step, targets in self.targets.items()
            for taken, target in zip(watch.seconds[step], targets, strict=True)
        )
        return Result(
            _summary(_listed(watch.seconds, ".2f"), delay, peak, kept),
            is_quick and delay < MAX_DELAY_MS and peak < MAX_PEAK_MB and kept < MAX_KEPT_MB,
        )


def _summary(times: str, delay_ms: float, peak_mb: float, kept_mb: float) -> str:
    return f"{times}; others {delay_ms:.0f} ms; peak {peak_mb:.0f} MB, then {kept_mb:.0f}"


def _listed(steps: dict[str, Any], form: str) -> str:
    pairs = (f"{step} {a:{form}}, {b:{form}} s".strip() for step, (a, b) in steps.items())
    return "; ".join(pairs)
