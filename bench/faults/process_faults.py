"""Faults in the bot's processes and their database: kills, pauses and restarts."""

import asyncio
import random
import signal
from collections import Counter
from dataclasses import dataclass

from bench.faults.fleet import Fleet
from bench.faults.server import Server
from bench.faults.traffic import PATIENCE_SECONDS
from grokdesk.testing.office import Office

# Each is long enough for a replica to be taken for dead.
PAUSE_SECONDS = 12
OUTAGE_SECONDS = 10


@dataclass
class ProcessFaults:
    office: Office
    fleet: Fleet
    rng: random.Random
    injected: Counter[str]

    async def kill(self) -> None:
        self._count("kill")
        if (
            code := await self.fleet.kill(self.rng.choice(self.fleet.processes))
        ) != -signal.SIGKILL:
            raise RuntimeError(f"The bot had ended by itself, with {code}.")
        await self.fleet.start()

    async def pause(self) -> None:
        self._count("pause")
        process = self.rng.choice(self.fleet.processes)
        process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(PAUSE_SECONDS)
        process.send_signal(signal.SIGCONT)

    async def restart(self, server: Server) -> None:
        slack = self.office.slack
        await slack.until(lambda: slack.open_streams, PATIENCE_SECONDS)  # or it would test little
        self._count("database restart")
        await asyncio.to_thread(server.crash)
        await asyncio.sleep(OUTAGE_SECONDS)
        await asyncio.to_thread(server.start)

    def _count(self, fault: str) -> None:
        model, slack = self.office.model, self.office.slack
        self.injected[fault] += 1
        self.injected[f"{fault} with a model request in flight"] += bool(model.open_streams)
        self.injected[f"{fault} with a message half streamed"] += bool(slack.open_streams)
