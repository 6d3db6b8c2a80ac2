"""The bot's processes."""

import asyncio
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from typing import Self

from grokdesk.testing.office import Office

GROKDESK = ("-m", "grokdesk", "run")
START_SECONDS = 60


class Fleet:
    """Runs `grokdesk run` against an office's stand-ins, and keeps the log in its folder."""

    def __init__(self, office: Office, program: tuple[str, ...] = GROKDESK) -> None:
        self.processes: list[Process] = []
        self._ports: dict[Process, int] = {}
        self._office = office
        self._program = program
        self._log = office.folder / "bot.log"
        self._readers: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for process in list(self.processes):
            await self.kill(process)
        await asyncio.gather(*self._readers)

    @property
    def ports(self) -> list[int]:
        """Where the running processes take webhooks."""
        return [port for process, port in self._ports.items() if process.returncode is None]

    async def start(self) -> Process:
        """Add a process, and wait until it takes deliveries."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, *self._program),
            cwd=self._office.folder,
            # Nothing else is inherited, so no real key or address can reach it.
            env=self._office.environment | {"PYTHONPATH": os.environ.get("PYTHONPATH", "")},
            stdout=DEVNULL,
            stderr=PIPE,
        )
        self.processes.append(process)
        ready = asyncio.Future[None]()
        self._readers.append(asyncio.create_task(self._keep_log(process, ready)))
        await asyncio.wait_for(ready, START_SECONDS)
        return process

    async def kill(self, process: Process) -> int:
        self._ports.pop(process, None)
        with suppress(ProcessLookupError):
            process.kill()
        return await self.ended(process)

    async def drain(self, process: Process) -> int:
        process.terminate()
        return await self.ended(process)

    async def ended(self, process: Process) -> int:
        code = await process.wait()
        self.processes.remove(process)
        return code

    async def _keep_log(self, process: Process, ready: asyncio.Future[None]) -> None:
        assert process.stderr
        with self._log.open("ab", buffering=0) as log:
            async for line in process.stderr:
                log.write(line)
                if b'"event": "ready"' in line and not ready.done():
                    if port := json.loads(line).get("port"):
                        self._ports[process] = port
                    ready.set_result(None)
        if not ready.done():
            ending = self._log.read_text()[-2000:]
            ready.set_exception(RuntimeError(f"The bot did not start:\n{ending}"))
