"""JSONL files of requests that an operator submits to xAI. Their content is not stored.

A file is sent whole, so its cost is estimated first, by paying for a few of its lines.
"""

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

from grokdesk.agent.model import ModelRequests
from grokdesk.budget import meters as days
from grokdesk.budget.costs import Basis
from grokdesk.budget.estimates import Estimator, prompt_tokens
from grokdesk.budget.meters import Budget
from grokdesk.budget.spend import LOCK, NoRoomYet, OverLimit, Spend
from grokdesk.config import Manifest
from grokdesk.db.database import Repository, decode, encode, read_only, transaction_on
from grokdesk.errors import ModelBusy, ModelError
from grokdesk.features.table_jobs import costs
from grokdesk.features.table_jobs.permissions import require_storage
from grokdesk.features.table_jobs.settings import batch_settings
from grokdesk.features.table_jobs.spec import OPERATOR, JobError
from grokdesk.grok.batch_file import checked
from grokdesk.grok.batch_prompts import prompt_in
from grokdesk.grok.batches import GrokBatches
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

_BY_ID = "select body from submissions where id = ?"

SAMPLE_LINES = 6  # of each group
T = TypeVar("T")
MAX_LISTED = 100
MAX_RESULT_PASSES = 12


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


class SubmissionStore(Repository):
    @transaction_on(LOCK)
    def add(self, file: Submission, held: Reservation) -> None:
        Spend(self.db).hold(held)
        self.db.insert("submissions", id=file.id, body=encode(file), created_at=time.time())
        self._audit(file)

    @read_only
    def get(self, id: str) -> Submission | None:
        body = self.db.value(_BY_ID, id)
        return decode(Submission, body) if body else None

    @read_only
    def newest(self, limit: int) -> list[Submission]:
        sql = "select body from submissions order by created_at desc limit ?"
        return [decode(Submission, body) for body in self.db.column(sql, limit)]

    @transaction_on(LOCK)
    def change(self, file: Submission, held: Reservation) -> Submission:
        """Save it, and book the difference from the cost that was booked before."""
        before = decode(Submission, self.db.value(_BY_ID, file.id))
        if before.has_ended and not file.has_ended:
            return before  # another process has later news
        self.db.execute("update submissions set body = ? where id = ?", encode(file), file.id)
        if file.has_ended:
            basis: Basis = "reported" if file.ticks == file.status.ticks else "estimated"
            booked = replace(held, ticks=before.ticks)
            Spend(self.db).charge(booked, Usage(ticks=file.ticks), basis)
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


@dataclass
class LineGroup:
    """The lines that have the same model and tools, and so cost much the same."""

    estimator: Estimator
    numbers: list[int] = field(default_factory=list)
    ticks: int = 0  # by the price list, until there is a sample
    input_ticks: int = 0

    @property
    def sampled(self) -> set[int]:
        """The lines to sample, spread evenly from the first to the last."""
        step = (len(self.numbers) - 1) / (SAMPLE_LINES - 1)
        return {self.numbers[round(index * step)] for index in range(SAMPLE_LINES)}

    def input_cost(self, prompt: Prompt) -> int:
        return self.estimator.tokens(prompt_tokens(prompt), 0)

    def learn(self, paid: list[tuple[Prompt, int]]) -> None:
        """Set the group's cost from the sample, adding for lines that are longer than those."""
        if paid:
            count = len(self.numbers)
            longer = self.input_ticks - count * mean(self.input_cost(each) for each, _ in paid)
            self.ticks = math.ceil(count * mean(ticks for _, ticks in paid) + max(0, longer))


def group_lines(
    path: Path, estimator_for: Callable[[str], Estimator]
) -> dict[tuple[str, ...], LineGroup]:
    """Check every line, and price it by the list. A key is the model, then the tools."""
    groups: dict[tuple[str, ...], LineGroup] = {}
    for number, prompt in enumerate(_prompts(path)):
        key = (prompt.model, *sorted({tool.name for tool in prompt.tools}))
        group = groups[key] = groups.get(key) or LineGroup(estimator_for(prompt.model))
        group.numbers.append(number)
        group.ticks += group.estimator.expected(prompt)
        group.input_ticks += group.input_cost(prompt)
    return groups


async def sample(
    path: Path, groups: Collection[LineGroup], pay: Callable[[int, Prompt], Awaitable[int | None]]
) -> None:
    """Reprice each group from a few lines. `pay` gives a line's cost, or None if it failed."""
    wanted = {number for group in groups for number in group.sampled}
    prompts = {number: prompt for number, prompt in enumerate(_prompts(path)) if number in wanted}
    for group in groups:
        # Every request is settled before an error from one of them ends the sample.
        numbers = sorted(group.sampled)
        costs = await asyncio.gather(*(pay(n, prompts[n]) for n in numbers), return_exceptions=True)
        paid = []
        for number, cost in zip(numbers, costs, strict=True):
            if isinstance(cost, BaseException):
                raise cost
            if cost is not None:
                paid.append((prompts[number], cost))
        group.learn(paid)


def _prompts(path: Path) -> Iterator[Prompt]:
    with path.open("rb") as lines:
        yield from map(prompt_in, checked(lines))


@stamina.retry(on=ModelBusy, attempts=8, timeout=None, wait_max=30)
async def with_retries(call: Callable[[], Awaitable[T]]) -> T:
    return await call()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Submitter:
    """Checks, sends and follows submitted files."""

    store: SubmissionStore
    manifest: Manifest
    budget: Budget
    model_requests: ModelRequests
    batches: GrokBatches

    async def check(self, path: Path, announce: Callable[[int], None]) -> Submission:
        """Validate every line and estimate the cost. `announce` gets the size of a paid sample."""
        require_storage(self.manifest)
        groups = group_lines(path, self.budget.estimator)
        file = Submission(
            id=f"file-{secrets.token_hex(4)}",
            user=OPERATOR.person.id,
            name=path.name,
            digest=sha256_of(path),
            total=sum(len(group.numbers) for group in groups.values()),
            model=" ".join(sorted({model for model, *_ in groups})),
            day=str(days.today()),
            ticks=sum(group.ticks for group in groups.values()),
        )
        # A file that fits even if each line costs as much as a question may needs no sample.
        worst = max(file.ticks, file.total * to_ticks(self.manifest.limits.usd_per_turn))
        readings = [
            await self.budget.spend.read(each, file.day) for each in self._reservation(file).meters
        ]
        if all(worst <= reading.left for reading in readings):
            return file
        announce(sum(len(group.sampled) for group in groups.values()))
        try:
            await sample(path, groups.values(), partial(self._sample_line, file))
        except OverLimit as over:
            raise _over_limit("Even a sample of", over.reading) from None
        return replace(file, ticks=sum(group.ticks for group in groups.values()))

    async def book(self, file: Submission) -> None:
        """Store the submission and reserve its estimated cost."""
        while True:
            try:
                return await self.store.add(file, self._reservation(file))
            except NoRoomYet:
                await asyncio.sleep(costs.BUDGET_RETRY_SECONDS)
            except OverLimit as over:
                raise _over_limit(f"At about {usd(file.ticks)},", over.reading) from None

    async def overspend_reason(self, file: Submission) -> str:
        """Why the batch must be cancelled for its cost, or an empty string."""
        return await costs.overspend_reason(self.budget.spend, self._reservation(file), file.status)

    async def send(self, file: Submission, path: Path) -> Submission:
        try:
            upload = await with_retries(lambda: self.batches.upload(path))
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

        return await with_retries(find_or_create)

    async def refresh(self, file: Submission) -> Submission:
        """Take xAI's counters and, once the batch has ended, book its cost."""
        if not file.batch:
            return file
        status = await with_retries(lambda: self.batches.status(file.batch))
        now = replace(file, status=status)
        if now.has_ended and (status.ticks or not status.succeeded):
            now = replace(now, ticks=status.ticks)
        return await self._change(file, now)

    async def cancel(self, file: Submission) -> Submission:
        if file.has_ended:
            return file
        batch: str | None = file.batch
        if not batch:
            batch = await with_retries(lambda: self.batches.find(file.batch_name))
        if not batch:
            return await self._drop(file, "")
        await with_retries(partial(self.batches.cancel, batch))
        await asyncio.sleep(
            batch_settings(self.manifest).pause_seconds
        )  # a request may yet succeed
        return await self._change(file, replace(file, batch=batch))

    async def results(self, file: Submission) -> AsyncIterator[BatchResult]:
        """Each result once. They can lag behind the counters, so this may take several passes."""
        seen: set[str] = set()
        missing = file.status.succeeded + file.status.failed
        for _ in range(MAX_RESULT_PASSES):
            async for result in self._one_pass(file):
                if result.id not in seen:
                    seen.add(result.id)
                    missing -= not result.cancelled
                    yield result
            if missing <= 0:
                return
            await asyncio.sleep(batch_settings(self.manifest).pause_seconds)
        raise JobError(f"xAI does not show {missing:,} of the results yet. Try again shortly.")

    async def get(self, id_: str) -> Submission | None:
        return await self.store.get(id_)

    async def list(self) -> builtins.list[Submission]:
        return await self.store.newest(MAX_LISTED)

    async def _one_pass(self, file: Submission) -> AsyncIterator[BatchResult]:
        token = ""
        while True:
            page = await with_retries(partial(self.batches.results, file.batch, token))
            for result in page.results:
                yield result
            if not (token := page.next):
                return

    async def _sample_line(self, file: Submission, number: int, prompt: Prompt) -> int | None:
        """Run a line live, for its cost alone."""
        estimator, whole = self.budget.estimator(prompt.model), self._reservation(file)
        ticks = estimator.tokens(prompt_tokens(prompt))
        held = replace(
            whole,
            id=f"{file.id}-{number}",
            request=replace(whole.request, key=f"{file.id}-{number}"),
            model=prompt.model,
            ticks=ticks,
            request_limit=max(ticks, to_ticks(self.manifest.limits.usd_per_turn)),
        )
        usage = Usage()
        metering = self.budget.metered(held, usage)
        try:
            await self.model_requests.send(
                prompt, usage, metering, held.request, file.id, audit_arguments=False
            )
        except ModelError:
            return usage.ticks if usage.is_refused else None
        return usage.ticks

    async def _drop(self, file: Submission, reason: str) -> Submission:
        status = BatchStatus(is_cancelled=True, reason=reason)
        return await self._change(file, replace(file, status=status, ticks=0))

    async def _change(self, old: Submission, new: Submission) -> Submission:
        return await self.store.change(new, self._reservation(old))

    def _reservation(self, file: Submission) -> Reservation:
        meters = costs.job_meters(self.manifest, file.id, date.fromisoformat(file.day))
        request = Request(file.id, file.user, OPERATOR.place, turn=f"job:{file.id}")
        return Reservation(file.id, file.day, request, file.model, file.ticks, meters)


def _over_limit(opening: str, reading: Reading) -> JobError:
    return JobError(
        f"{opening} this file would pass {reading.meter.name}, of which "
        f"{usd(max(0, reading.left))} is left. It was not submitted."
    )
