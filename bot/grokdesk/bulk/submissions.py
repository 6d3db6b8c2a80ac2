"""A JSONL file's life at xAI. It goes whole, so it is held to the limits by estimate."""

import asyncio
import builtins
import hashlib
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import TypeVar

import stamina

from grokdesk.bulk.engine import require_storage
from grokdesk.bulk.spec import OPERATOR, JobError
from grokdesk.config import Manifest
from grokdesk.core.money import days
from grokdesk.core.money.estimates import BYTES_PER_TOKEN, expected_cost, price_of
from grokdesk.core.money.meters import job_meters
from grokdesk.core.money.prices import Prices
from grokdesk.core.money.warnings import warning
from grokdesk.errors import ModelBusy, ModelError
from grokdesk.grok.batch_file import checked
from grokdesk.grok.batches import GrokBatches
from grokdesk.ports import Model
from grokdesk.records import BatchResult, BatchStatus, Prompt, Request, usd
from grokdesk.store import Store
from grokdesk.store.spend import OverLimit, Reservation
from grokdesk.store.submissions import Submission

T = TypeVar("T")
LISTED = 100


@stamina.retry(on=ModelBusy, attempts=8, timeout=None, wait_max=30)
async def patiently(call: Callable[[], Awaitable[T]]) -> T:
    return await call()


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Submitter:
    store: Store
    manifest: Manifest
    batches: GrokBatches
    model: Model | None = None
    prices: Prices | None = None

    def check(self, path: Path) -> Submission:
        """Read every line and estimate the cost. Nothing is sent or recorded."""
        require_storage(self.manifest)
        total, ticks, models = 0, 0, set()
        with path.open("rb") as lines:
            for line in checked(lines):
                price = price_of(self.manifest.model, line.model)
                prompt = Prompt(line.model, "", (), tools=line.tools)
                ticks += expected_cost(price, prompt, line.size // BYTES_PER_TOKEN)
                total += 1
                models.add(line.model)
        return Submission(
            id=f"file-{secrets.token_hex(4)}",
            user=OPERATOR.person.id,
            name=path.name,
            digest=digest_of(path),
            total=total,
            model=" ".join(sorted(models)),
            day=str(days.today()),
            ticks=ticks,
        )

    async def book(self, file: Submission) -> None:
        try:
            await self.store.submissions.add(file, self._held(file))
        except OverLimit as over:
            reading = over.reading
            raise JobError(
                f"At about {usd(file.ticks)}, this file would pass {reading.meter.name}, of which "
                f"{usd(max(0, reading.allowed - reading.used))} is left. Nothing was sent."
            ) from None

    async def send(self, file: Submission, path: Path) -> Submission:
        try:
            upload = await patiently(lambda: self.batches.upload(path))
        except BaseException:
            await self._drop(file, "The upload did not finish.")
            raise
        return await self.create(await self._change(file, replace(file, upload=upload)))

    async def create(self, file: Submission) -> Submission:
        """Make the batch unless it is there already, as it may be after a crash or a lost reply."""
        if not file.upload:
            return await self._drop(file, "The upload did not finish. Submit the file again.")

        async def find_or_create() -> Submission:
            if not (batch := await self.batches.find(file.batch_name)):
                try:
                    batch = await self.batches.create(file.batch_name, file.upload)
                except ModelBusy:
                    raise
                except ModelError as refusal:
                    await self._drop(file, str(refusal))
                    raise
            return await self._change(file, replace(file, batch=batch))

        return await patiently(find_or_create)

    async def refresh(self, file: Submission) -> Submission:
        """Take xAI's counters and, once the batch has ended, book its cost."""
        if not file.batch:
            return file
        status = await patiently(lambda: self.batches.status(file.batch))
        now = replace(file, status=status)
        if now.has_ended and (status.ticks or not status.succeeded):
            now = replace(now, ticks=status.ticks)
        return await self._change(file, now)

    async def cancel(self, file: Submission) -> Submission:
        if file.has_ended:
            return file
        batch: str | None = file.batch
        if not batch:
            batch = await patiently(lambda: self.batches.find(file.batch_name))
        if not batch:
            return await self._drop(file, "")
        await patiently(partial(self.batches.cancel, batch))
        await asyncio.sleep(self.manifest.batch.pause_seconds)  # a request may yet succeed
        return await self._change(file, replace(file, batch=batch))

    async def results(self, file: Submission) -> AsyncIterator[BatchResult]:
        token = ""
        while True:
            page = await patiently(partial(self.batches.results, file.batch, token))
            for result in page.results:
                yield result
            if not (token := page.next):
                return

    async def get(self, id_: str) -> Submission | None:
        return await self.store.submissions.get(id_)

    async def list(self) -> builtins.list[Submission]:
        return await self.store.submissions.newest(LISTED)

    async def _drop(self, file: Submission, reason: str) -> Submission:
        status = BatchStatus(is_cancelled=True, reason=reason)
        return await self._change(file, replace(file, status=status, ticks=0))

    async def _change(self, old: Submission, new: Submission) -> Submission:
        return await self.store.submissions.change(new, self._held(old), warning)

    def _held(self, file: Submission) -> Reservation:
        meters = job_meters(self.manifest.limits, file.id, date.fromisoformat(file.day))
        request = Request(file.id, "job", file.user, OPERATOR.place, turn=f"job:{file.id}")
        return Reservation(file.id, file.day, request, file.model, file.ticks, meters)
