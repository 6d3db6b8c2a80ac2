"""Files of requests that an operator sent to the provider. Their content is not kept."""

import asyncio
import builtins
import hashlib
import math
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path
from statistics import mean
from typing import TypeVar

import stamina

from grokdesk.agent.model import identified
from grokdesk.budget import meters as days
from grokdesk.budget.estimates import Estimator, Prices, prompt_tokens
from grokdesk.budget.metering import MeteredRequest
from grokdesk.budget.meters import job_meters
from grokdesk.budget.spend import Basis, NoRoomYet, OverLimit, Spend
from grokdesk.budget.warnings import warning
from grokdesk.config import Manifest
from grokdesk.db.database import Repository, decode, encode, transaction
from grokdesk.errors import ModelBusy, ModelError
from grokdesk.features.table_jobs import costs
from grokdesk.features.table_jobs.engine import require_storage
from grokdesk.features.table_jobs.spec import OPERATOR, JobError
from grokdesk.grok.batch_file import checked
from grokdesk.grok.batch_prompts import prompt_in
from grokdesk.grok.batches import GrokBatches
from grokdesk.ports import Model, NullProgress
from grokdesk.privacy.audit import Entry, add_entry
from grokdesk.records import (
    BatchResult,
    BatchStatus,
    Prompt,
    Reading,
    Request,
    Reservation,
    Usage,
    to_ticks,
    usd,
)
from grokdesk.store import Store

_BY_ID = "select body from submissions where id = ?"


@dataclass(frozen=True)
class Submission:
    id: str
    user: str
    name: str
    digest: str
    total: int
    model: str
    day: str
    ticks: int  # as booked: the estimate, and the cost once it has ended
    upload: str = ""
    batch: str = ""
    status: BatchStatus = field(default_factory=BatchStatus)

    @property
    def batch_name(self) -> str:
        return f"grokdesk-{self.id}-{self.digest[:16]}"

    @property
    def state(self) -> str:
        status = self.status
        # A file's counters stay at zero while it is being read, and for good if it is rejected.
        if status.pending or not (status.requests >= self.total or status.is_cancelled):
            return "running" if self.batch else "unsent"
        if status.is_cancelled and not status.reason:
            return "cancelled"
        return "done" if status.succeeded and not status.reason else "failed"

    @property
    def has_ended(self) -> bool:
        return self.state not in ("unsent", "running")


class Submissions(Repository):
    @transaction
    def add(self, file: Submission, held: Reservation) -> None:
        Spend(self.db).hold(held)
        self.db.insert("submissions", id=file.id, body=encode(file), created_at=time.time())
        self._audit(file)

    @transaction
    def get(self, id: str) -> Submission | None:
        body = self.db.value(_BY_ID, id)
        return decode(Submission, body) if body else None

    @transaction
    def newest(self, limit: int) -> list[Submission]:
        sql = "select body from submissions order by created_at desc limit ?"
        return [decode(Submission, body) for body in self.db.column(sql, limit)]

    @transaction
    def change(
        self, file: Submission, held: Reservation, warning: Callable[[Reading], Request]
    ) -> Submission:
        """Save it, and book the difference from the cost that was booked before."""
        before = decode(Submission, self.db.value(_BY_ID, file.id))
        if before.has_ended and not file.has_ended:
            return before  # another process has later news
        self.db.execute("update submissions set body = ? where id = ?", encode(file), file.id)
        if file.has_ended:
            basis: Basis = "reported" if file.ticks == file.status.ticks else "estimated"
            booked = replace(held, ticks=before.ticks)
            Spend(self.db).charge(booked, Usage(ticks=file.ticks), basis, warning)
            self._audit(file)
        return file

    def _audit(self, file: Submission) -> None:
        entry = Entry(
            kind="job",
            user_id=file.user,
            action=file.id,
            approver=file.user,
            outcome=file.state if file.has_ended else "started",
            ticks=file.ticks if file.has_ended else None,
        )
        add_entry(self.db, f"submission:{file.id}:{entry.outcome}", entry)


SAMPLE_LINES = 6  # of each kind


@dataclass
class Kind:
    """The lines that have the same model and tools, and so cost much the same."""

    estimator: Estimator
    numbers: list[int] = field(default_factory=list)
    ticks: int = 0  # by the price list, until there is a sample
    input_ticks: int = 0

    @property
    def sampled(self) -> set[int]:
        """Spread from the first line to the last."""
        step = (len(self.numbers) - 1) / (SAMPLE_LINES - 1)
        return {self.numbers[round(index * step)] for index in range(SAMPLE_LINES)}

    def input_cost(self, prompt: Prompt) -> int:
        return self.estimator.tokens(prompt_tokens(prompt), 0)

    def learn(self, paid: list[tuple[Prompt, int]]) -> None:
        if paid:
            count = len(self.numbers)
            longer = self.input_ticks - count * mean(self.input_cost(each) for each, _ in paid)
            self.ticks = math.ceil(count * mean(ticks for _, ticks in paid) + max(0, longer))


def kinds_in(path: Path, estimator_for: Callable[[str], Estimator]) -> dict[tuple[str, ...], Kind]:
    """Check every line, and price it by the list. A key is the model, then the tools."""
    kinds: dict[tuple[str, ...], Kind] = {}
    for number, prompt in enumerate(_prompts(path)):
        key = (prompt.model, *sorted({tool.name for tool in prompt.tools}))
        kind = kinds[key] = kinds.get(key) or Kind(estimator_for(prompt.model))
        kind.numbers.append(number)
        kind.ticks += kind.estimator.expected(prompt)
        kind.input_ticks += kind.input_cost(prompt)
    return kinds


async def sample(
    path: Path, kinds: Collection[Kind], pay: Callable[[int, Prompt], Awaitable[int | None]]
) -> None:
    """Reprice each kind. `pay` gives a line's cost, or None if it could not be run."""
    wanted = {number for kind in kinds for number in kind.sampled}
    prompts = {number: prompt for number, prompt in enumerate(_prompts(path)) if number in wanted}
    for kind in kinds:
        # Every request is settled before an error from one of them ends the sample.
        numbers = sorted(kind.sampled)
        costs = await asyncio.gather(*(pay(n, prompts[n]) for n in numbers), return_exceptions=True)
        paid = []
        for number, cost in zip(numbers, costs, strict=True):
            if isinstance(cost, BaseException):
                raise cost
            if cost is not None:
                paid.append((prompts[number], cost))
        kind.learn(paid)


def _prompts(path: Path) -> Iterator[Prompt]:
    with path.open("rb") as lines:
        yield from map(prompt_in, checked(lines))


T = TypeVar("T")
LISTED = 100
PASSES = 12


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
    model: Model
    prices: Prices

    async def check(self, path: Path, announce: Callable[[int], None]) -> Submission:
        """Read every line and estimate the cost. `announce` hears the size of a paid sample."""
        require_storage(self.manifest)
        kinds = kinds_in(path, self._estimator)
        file = Submission(
            id=f"file-{secrets.token_hex(4)}",
            user=OPERATOR.person.id,
            name=path.name,
            digest=digest_of(path),
            total=sum(len(kind.numbers) for kind in kinds.values()),
            model=" ".join(sorted({model for model, *_ in kinds})),
            day=str(days.today()),
            ticks=sum(kind.ticks for kind in kinds.values()),
        )
        # A file that fits even if each line costs as much as a question may needs no sample.
        worst = max(file.ticks, file.total * to_ticks(self.manifest.limits.usd_per_turn))
        readings = [await self.store.spend.read(each, file.day) for each in self._held(file).meters]
        if all(worst <= reading.left for reading in readings):
            return file
        announce(sum(len(kind.sampled) for kind in kinds.values()))
        try:
            await sample(path, kinds.values(), partial(self._try_line, file))
        except OverLimit as over:
            raise _too_dear("Even a sample of", over.reading) from None
        return replace(file, ticks=sum(kind.ticks for kind in kinds.values()))

    async def book(self, file: Submission) -> None:
        while True:
            try:
                return await Submissions(self.store.db).add(file, self._held(file))
            except NoRoomYet:
                await asyncio.sleep(costs.ROOM_SECONDS)
            except OverLimit as over:
                raise _too_dear(f"At about {usd(file.ticks)},", over.reading) from None

    async def runaway(self, file: Submission) -> str:
        """Why it must be cancelled for its cost, if it must."""
        return await costs.runaway(self.store, self._held(file), file.status)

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
        """Each result once. They can lag behind the counters, so this may take several passes."""
        seen: set[str] = set()
        missing = file.status.succeeded + file.status.failed
        for _ in range(PASSES):
            async for result in self._one_pass(file):
                if result.id not in seen:
                    seen.add(result.id)
                    missing -= not result.cancelled
                    yield result
            if missing <= 0:
                return
            await asyncio.sleep(self.manifest.batch.pause_seconds)
        raise JobError(f"xAI does not show {missing:,} of the results yet. Try again shortly.")

    async def get(self, id_: str) -> Submission | None:
        return await Submissions(self.store.db).get(id_)

    async def list(self) -> builtins.list[Submission]:
        return await Submissions(self.store.db).newest(LISTED)

    async def _one_pass(self, file: Submission) -> AsyncIterator[BatchResult]:
        token = ""
        while True:
            page = await patiently(partial(self.batches.results, file.batch, token))
            for result in page.results:
                yield result
            if not (token := page.next):
                return

    async def _try_line(self, file: Submission, number: int, prompt: Prompt) -> int | None:
        """Run a line live, for its cost alone."""
        estimator, whole = self._estimator(prompt.model), self._held(file)
        ticks = estimator.tokens(prompt_tokens(prompt))
        held = replace(
            whole,
            id=f"{file.id}-{number}",
            request=replace(whole.request, key=f"{file.id}-{number}"),
            model=prompt.model,
            ticks=ticks,
            request_limit=max(ticks, to_ticks(self.manifest.limits.usd_per_turn)),
        )
        request, usage = MeteredRequest(self.store.spend, held, estimator), Usage()
        try:
            await request.ask(
                self.model, identified(prompt, file.user, file.id), NullProgress(), usage
            )
        except ModelError:
            return usage.ticks if usage.is_refused else None
        return usage.ticks

    def _estimator(self, model: str) -> Estimator:
        return Estimator(self.prices, self.manifest.model, model)

    async def _drop(self, file: Submission, reason: str) -> Submission:
        status = BatchStatus(is_cancelled=True, reason=reason)
        return await self._change(file, replace(file, status=status, ticks=0))

    async def _change(self, old: Submission, new: Submission) -> Submission:
        return await Submissions(self.store.db).change(new, self._held(old), warning)

    def _held(self, file: Submission) -> Reservation:
        meters = job_meters(self.manifest.limits, file.id, date.fromisoformat(file.day))
        request = Request(file.id, file.user, OPERATOR.place, turn=f"job:{file.id}")
        return Reservation(file.id, file.day, request, file.model, file.ticks, meters)


def _too_dear(opening: str, reading: Reading) -> JobError:
    return JobError(
        f"{opening} this file would pass {reading.meter.name}, of which "
        f"{usd(max(0, reading.left))} is left. It was not submitted."
    )
