"""The ledger: requests reserve money in turn, and settle once their cost is known.

Every request touches the workspace's totals, so all share one lock. A process therefore makes all
its pending reservations and settlements in one transaction, whose statements each serve them all.
The functions of `costs`, `holds` and `totals` run in the caller's transaction, under that lock.
"""

import asyncio
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import structlog

from grokdesk.budget.costs import Basis, Settlement, book, settle
from grokdesk.budget.holds import (
    Hold,
    add_holds,
    drop_holds,
    read_line,
    renew_holds,
)
from grokdesk.budget.totals import Balances, read_meters
from grokdesk.db.database import (
    Database,
    Fenced,
    Repository,
    high_priority,
    marks,
    read_only,
    retry_on_outage,
)
from grokdesk.errors import StoreUnavailable
from grokdesk.records import (
    TICKS_PER_USD,
    Meter,
    Reading,
    Request,
    Reservation,
    Usage,
)

LOCK = "spend"  # of holds, totals, spend and spend_sums
LINE_MOVED = "grokdesk_spend"
RENEW_SECONDS = 5
POLL_SECONDS = 1  # nothing announces a lapsed hold, a raise, or another process on SQLite
MAX_BATCH = 200  # reservations and settlements in one transaction
# One request is cancelled here whatever `usd_per_turn` is, so a huge one leaves others room.
MAX_REQUEST_TICKS = 25 * TICKS_PER_USD

log = structlog.get_logger()


class OverLimit(Exception):
    """A reservation does not fit, so nothing was reserved."""

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading.meter.scope)
        self.reading = reading


class NoRoomYet(Exception):
    """A reservation may fit once the requests in flight end, so try again shortly."""


def _move_line(line: Iterable[Hold], balances: Balances) -> tuple[set[str], set[str]]:
    """Set money aside in order. Return the ids that now have room, and those that never will."""
    called, refused = set(), set()
    full: set[tuple[str, str]] = set()  # nobody overtakes at a limit that another waits for
    for hold in sorted(line, key=lambda hold: hold.position):
        for meter in hold.meters:
            reading, key = balances.read(meter, hold.day), (meter.period, meter.scope)
            if hold.estimate > reading.left:
                refused.add(hold.id)
                break
            if key in full or hold.estimate > reading.free:
                full.add(key)
                break
        else:
            called.add(hold.id)
            balances.claim(hold)
    return called, refused


def _admit(
    db: Database, arrivals: Sequence[Reservation], own: set[str]
) -> tuple[dict[str, list[Reading] | OverLimit], set[str]]:
    """Add reservations to the line, move it, and book those of them that have room.

    Returns the outcomes of those booked or refused, and the ids of all that still wait.
    """
    dropped = drop_holds(db, arrivals) if arrivals else None
    line = read_line(db)
    were_called = {row["id"] for row in dropped.rows() if row["is_called"]} if dropped else set()
    everyone: list[Hold | Reservation] = [*line, *arrivals]
    balances = Balances(db, [(each.meters, each.day) for each in everyone])
    front = line[0].position if line else 0
    last = {hold.user: hold.position for hold in line}
    outcomes: dict[str, list[Reading] | OverLimit] = {}
    accepted: list[Reservation] = []
    joining: list[Hold] = []
    for held in arrivals:
        outcomes[held.id] = readings = [balances.read(meter, held.day) for meter in held.meters]
        if short := next((each for each in readings if held.ticks > each.left), None):
            outcomes[held.id] = OverLimit(short)
            continue
        turn = next((each for each in readings if each.meter.span == "question"), None)
        limit = min(turn.allowed, MAX_REQUEST_TICKS) if turn else held.request_limit
        accepted.append(capped := replace(held, request_limit=limit))
        if held.id in were_called:
            balances.claim(Hold.of(capped))
        elif turn and turn.used:  # a turn that is under way goes first
            joining.append(Hold.of(capped, front))
        else:  # people take turns
            last[held.request.user] = position = last.get(held.request.user, front) + 1
            joining.append(Hold.of(capped, position))

    called, refused = _move_line(line + joining, balances)
    waiting = {hold.id for hold in line + joining} - called - refused
    book(db, [held for held in accepted if held.id not in waiting])
    add_holds(db, [(hold, "waiting") for hold in joining if hold.id in waiting])
    if ids := [hold.id for hold in line if hold.id in called]:
        db.defer(f"update holds set state = 'called' where id in ({marks(ids)})", *ids)
    if refused:  # they wake, ask again, and are told why
        db.defer(f"delete from holds where id in ({marks(refused)})", *refused)
    if {hold.id for hold in line} - waiting - own:
        db.notify(LINE_MOVED)
    return {id: outcome for id, outcome in outcomes.items() if id not in waiting}, waiting


@dataclass(frozen=True)
class Step:
    """What a caller wants of the next transaction. With no `work`, only that the line moves."""

    work: Reservation | Settlement | None
    outcome: asyncio.Future[Any] = field(default_factory=asyncio.Future)
    context: Context = field(default_factory=copy_context)


class SpendLine:
    """Commits this process's steps in batches, renews its holds, and wakes those that wait."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._own: set[str] = set()
        self._waiting: dict[str, asyncio.Event] = {}
        self._pending: list[Step] = []
        self._renewed_at = 0.0
        self._writer: asyncio.Task[None] | None = None
        self._poller: asyncio.Task[None] | None = None
        self._listener: asyncio.Task[None] | None = None

    @contextmanager
    def leased(self, id: str) -> Iterator[None]:
        """Keep a hold from lapsing, for as long as the block runs."""
        self._own.add(id)
        # Each task has an empty context: it serves every request, and must not be fenced with one.
        self._poller = self._poller or asyncio.create_task(self._poll(), context=Context())
        try:
            yield
        finally:
            self._own.remove(id)
            self._waiting.pop(id, None)
            if not self._own:
                for task in filter(None, (self._poller, self._listener)):
                    task.cancel()
                self._poller = self._listener = None

    async def wait(self, id: str) -> None:
        """Return once a leased hold is no longer waiting in line."""
        if woken := self._waiting.get(id):
            self._listener = self._listener or asyncio.create_task(
                self._listen(), context=Context()
            )
            await woken.wait()

    def submit(self, work: Reservation | Settlement | None) -> asyncio.Future[Any]:
        """Queue a step for the next transaction, which starts at once unless one is running."""
        self._pending.append(step := Step(work))
        if not self._writer or self._writer.done():
            self._writer = asyncio.create_task(self._write(), context=Context())
        return step.outcome

    async def _write(self) -> None:
        while self._pending:
            batch, self._pending = self._pending[:MAX_BATCH], self._pending[MAX_BATCH:]
            await self._commit(batch)

    async def _commit(self, batch: list[Step]) -> None:
        # A request that was stopped reserves nothing, since its settlement may be in this batch.
        if not (steps := [step for step in batch if not step.outcome.cancelled()]):
            return
        own, renewed_at = self._own.copy(), time.time() if self._is_due() else None
        with high_priority():
            running = self._db.run(lambda: self._apply(steps, own, renewed_at), [LOCK])
            (result,) = await asyncio.gather(running, return_exceptions=True)
        if not isinstance(result, BaseException):
            self._renewed_at = renewed_at or self._renewed_at
            self._deliver(steps, *result)
        elif len(steps) > 1 and not isinstance(result, StoreUnavailable):
            for step in steps:  # so that only the one at fault fails
                await self._commit([step])
        else:
            for step in steps:
                if not step.outcome.cancelled():
                    step.outcome.set_exception(result)

    def _apply(
        self, steps: Sequence[Step], own: set[str], renewed_at: float | None
    ) -> tuple[dict[str, Any], set[str]]:
        # A request that was taken over may reserve no more, but what it has spent still counts.
        reserving = [step for step in steps if isinstance(step.work, Reservation)]
        fences = [step.context.run(self._db.still_held) for step in reserving]
        if renewed_at:  # before any hold is read, since an outage lets them lapse
            renew_holds(self._db, own)
        warnings = settle(self._db, [s.work for s in steps if isinstance(s.work, Settlement)])
        arrivals = [step.work for step in steps if isinstance(step.work, Reservation)]
        outcomes, waiting = _admit(self._db, arrivals, own)
        if any(fence and not fence.value() for fence in fences):
            raise Fenced
        return {**warnings, **outcomes}, waiting

    def _deliver(self, steps: Sequence[Step], outcomes: dict[str, Any], waiting: set[str]) -> None:
        for id in self._waiting.keys() - waiting:
            self._waiting.pop(id).set()
        for id in (waiting & self._own) - self._waiting.keys():
            self._waiting[id] = asyncio.Event()
        for step in steps:
            held = step.work.held if isinstance(step.work, Settlement) else step.work
            if not step.outcome.cancelled():
                step.outcome.set_result(held and outcomes.get(held.id))

    def _is_due(self) -> bool:
        return abs(time.time() - self._renewed_at) > RENEW_SECONDS

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if self._waiting or self._is_due():
                await self._move()

    async def _listen(self) -> None:
        async for _ in self._db.listen(LINE_MOVED):
            if self._waiting:
                await self._move()

    async def _move(self) -> None:
        try:
            with suppress(StoreUnavailable):
                await self.submit(None)
        except Exception:  # if the caller ended, nobody in line would ever wake
            log.exception("cannot move the line for money")


class Spend(Repository):
    """The ledger. A reservation is charged at once, and corrected when the cost is known."""

    @cached_property
    def line(self) -> SpendLine:
        return SpendLine(self.db)

    async def reserve(self, held: Reservation) -> list[Reading] | None:
        """Reserve for one request, and read its limits. None means that it has joined the line.

        Call it within `line.leased`, and again after `line.wait`. Raises OverLimit.
        """
        outcome: list[Reading] | OverLimit | None = await self.line.submit(held)
        if isinstance(outcome, OverLimit):
            raise outcome
        return outcome

    @retry_on_outage
    async def settle(self, held: Reservation, usage: Usage, basis: Basis) -> list[Request]:
        """Replace a reservation with the cost. Journal, and return, the warnings now due."""
        return await self.line.submit(Settlement(held, usage, basis)) or []

    def hold(self, held: Reservation) -> None:
        """Reserve in the caller's transaction, with no wait. Raises OverLimit or NoRoomYet."""
        self.db.lock(LOCK)
        readings = read_meters(self.db, held.meters, held.day)
        if short := next((each for each in readings if held.ticks > each.left), None):
            raise OverLimit(short)
        if any(held.needs > each.free for each in readings):
            raise NoRoomYet
        book(self.db, [held])

    def charge(self, held: Reservation, usage: Usage, basis: Basis) -> list[Request]:
        """`settle`, within the caller's transaction."""
        self.db.lock(LOCK)
        self.db.notify(LINE_MOVED)
        return settle(self.db, [Settlement(held, usage, basis)]).get(held.id, [])

    @read_only
    def read(self, meter: Meter, day: str) -> Reading:
        return read_meters(self.db, [meter], day)[0]
