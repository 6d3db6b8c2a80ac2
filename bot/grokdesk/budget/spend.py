"""What each model request cost, the totals that limits are checked against, and the holds.

A hold is a request that is waiting for money or in flight, with a row for each of its limits. It is
`waiting` in line, `called` once there is room, and `sent` once its estimate is in the totals. Its
process renews it, so a dead process's holds lapse and only their estimates stay. A `batched` hold
outlives its process, as the batch does.

Every request touches the workspace's totals, so all share one lock. A process therefore makes all
its pending reservations and settlements in one transaction, whose statements each serve them all.
Plain functions here run in the caller's transaction, under that lock.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, groupby
from typing import Any, Literal

import structlog

from grokdesk.db.database import (
    Database,
    Fenced,
    Repository,
    Result,
    high_priority,
    read_only,
    retry_on_outage,
)
from grokdesk.errors import StoreUnavailable
from grokdesk.records import (
    TICKS_PER_USD,
    Json,
    Meter,
    Reading,
    Request,
    Reservation,
    ThreadRef,
    Usage,
    usd,
)
from grokdesk.runtime.queue import add_request

State = Literal["waiting", "called", "sent", "batched"]
Basis = Literal["reported", "estimated", "refused"]

LOCK = "spend"  # of holds, totals, spend and spend_sums
LINE_MOVED = "grokdesk_spend"
LEASE_SECONDS = 30
RENEW_SECONDS = 5
POLL_SECONDS = 1  # nothing announces a lapsed hold, a raise, or another process on SQLite
KEEP_LAPSED_SECONDS = 3600  # after an outage, a lapsed hold can still be renewed
MAX_BATCH = 200  # reservations and settlements in one transaction
MAX_METERS = 5000  # in one statement, whose values are limited in number

# A time far ahead comes from a clock that has since been corrected.
LIVE = "(state = 'batched' or renewed_at between ? and ?)"

WARNING_PERCENT = 80
# One request is cancelled here whatever `usd_per_turn` is, so a huge one leaves others room.
MAX_REQUEST_TICKS = 25 * TICKS_PER_USD

SUM_KEY = ("grouped_by", "period", "user_id", "channel", "model")
SUM_AMOUNTS = ("requests", "input_tokens", "output_tokens", "ticks", "estimated_ticks")

log = structlog.get_logger()


@dataclass(frozen=True, kw_only=True)
class SpendWarning(Request, kind="spend_warning"):
    """Tells the admins that a limit is near. It is queued, so that no turn waits for it."""

    text: str


def warning(reading: Reading) -> Request:
    meter = reading.meter
    text = (
        f"Spending has reached {WARNING_PERCENT}% of {meter.name}: {usd(reading.used)} of "
        f"{usd(reading.allowed)} is spent {'this month' if meter.span == 'month' else 'today'}."
    )
    return SpendWarning(f"warning:{meter.period}:{meter.scope}", "", ThreadRef(""), text=text)


class OverLimit(Exception):
    """A reservation does not fit, so nothing was reserved."""

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading.meter.scope)
        self.reading = reading


class NoRoomYet(Exception):
    """A reservation may fit once the requests in flight end, so try again shortly."""


def lease_window() -> tuple[float, float]:
    now = time.time()
    return now - LEASE_SECONDS, now + LEASE_SECONDS


def raise_key(day: str, scope: str) -> str:
    return f"{day}:{scope}"


@dataclass(frozen=True)
class Settlement:
    held: Reservation
    usage: Usage
    basis: Basis


@dataclass(frozen=True)
class Hold:
    id: str
    day: str
    request: str
    user: str
    meters: Sequence[Meter]
    estimate: int
    worst: int
    position: int = 0  # in line

    @classmethod
    def of(cls, held: Reservation, position: int = 0) -> "Hold":
        # A turn makes one request at a time, so its own limit needs no hold.
        meters = [meter for meter in held.meters if meter.span != "question"]
        key, user = held.request.key, held.request.user
        return cls(held.id, held.day, key, user, meters, held.ticks, held.worst, position)


class Balances:
    """The limits of many requests, read at once, less what this transaction then sets aside."""

    def __init__(self, db: Database, wanted: Iterable[tuple[Sequence[Meter], str]]) -> None:
        self._sums: dict[tuple[str, str], Json] = {}
        self._claimed: Counter[tuple[str, str]] = Counter()
        keys = [*{(m.period, m.scope, raise_key(day, m.scope)) for ms, day in wanted for m in ms}]
        for start in range(0, len(keys), MAX_METERS):
            some = keys[start : start + MAX_METERS]
            for row in db.rows(
                f"""with wanted (period, scope, raise_key) as (values {_tuples(some)})
                    select wanted.period, raise_key,
                        coalesce((select ticks from totals where totals.period = wanted.period
                            and totals.scope = wanted.scope), 0) as total,
                        coalesce((select ticks from raises
                            where key = raise_key and granted = 1), 0) as raised,
                        coalesce(sum(estimate) filter (where state = 'sent'), 0) as sent,
                        coalesce(sum(estimate) filter (where state = 'batched'), 0) as batched,
                        coalesce(sum(worst) filter (where state in ('called', 'sent')), 0) as worst
                    from wanted left join holds
                        on holds.period = wanted.period and holds.scope = wanted.scope and {LIVE}
                    group by wanted.period, wanted.scope, raise_key""",
                *chain(*some),
                *lease_window(),
            ):
                self._sums[row["period"], row["raise_key"]] = row

    def read(self, meter: Meter, day: str) -> Reading:
        sums = self._sums[meter.period, raise_key(day, meter.scope)]
        used = sums["total"] - sums["sent"] - sums["batched"]
        in_flight = sums["worst"] + self._claimed[meter.period, meter.scope]
        return Reading(meter, used, meter.limit + sums["raised"], sums["batched"], in_flight)

    def claim(self, hold: Hold) -> None:
        for meter in hold.meters:
            self._claimed[meter.period, meter.scope] += hold.worst


def read_meters(db: Database, meters: Sequence[Meter], day: str) -> list[Reading]:
    balances = Balances(db, [(meters, day)])
    return [balances.read(meter, day) for meter in meters]


def _read_line(db: Database) -> list[Hold]:
    # The workspace's limits, which have no colon, come first: they are the ones to queue at.
    rows = db.rows(
        f"""select id, day, request, user_id, period, scope, base_limit, estimate, worst, position
            from holds where state = 'waiting' and {LIVE}
            order by position, created_at, id, scope like '%:%', scope""",
        *lease_window(),
    )
    line = []
    for id, group in groupby(rows, key=lambda row: row["id"]):
        row = (limits := list(group))[0]
        meters = [Meter(r["scope"], r["period"], "day", "", r["base_limit"]) for r in limits]
        whose = row["day"], row["request"], row["user_id"]
        line.append(Hold(id, *whose, meters, row["estimate"], row["worst"], row["position"]))
    return line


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


def _drop_holds(db: Database, arrivals: Sequence[Reservation]) -> Result:
    """Drop these requests' places in line, and any holds that a crash left for them."""
    return db.defer(
        f"""delete from holds where request in ({_marks(arrivals)})
            returning id, (state = 'called' and {LIVE}) as is_called""",
        *(held.request.key for held in arrivals),
        *lease_window(),
    )


def _admit(
    db: Database, arrivals: Sequence[Reservation], own: set[str]
) -> tuple[dict[str, list[Reading] | OverLimit], set[str]]:
    """Add reservations to the line, move it, and book those of them that have room.

    Returns the outcomes of those booked or refused, and the ids of all that still wait.
    """
    dropped = _drop_holds(db, arrivals) if arrivals else None
    line = _read_line(db)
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
    _book(db, [held for held in accepted if held.id not in waiting])
    _add_holds(db, [(hold, "waiting") for hold in joining if hold.id in waiting])
    if ids := [hold.id for hold in line if hold.id in called]:
        db.defer(f"update holds set state = 'called' where id in ({_marks(ids)})", *ids)
    if refused:  # they wake, ask again, and are told why
        db.defer(f"delete from holds where id in ({_marks(refused)})", *refused)
    if {hold.id for hold in line} - waiting - own:
        db.notify(LINE_MOVED)
    return {id: outcome for id, outcome in outcomes.items() if id not in waiting}, waiting


def _book(db: Database, booked: Sequence[Reservation]) -> None:
    """Charge the estimates. They count from now on, so a crash loses no cost."""
    _add_holds(db, [(Hold.of(h), "batched" if h.request_limit is None else "sent") for h in booked])
    rows = [
        {
            "id": held.id,
            "day": held.day,
            "user_id": held.request.user,
            "channel": held.request.place.channel,
            "turn": held.request.turn,
            "model": held.model,
            "input_tokens": 0,
            "output_tokens": 0,
            "ticks": held.ticks,
            "basis": "reserved",
        }
        for held in booked
    ]
    _add_spend(db, rows)
    _add_to_totals(db, [(held, held.ticks) for held in booked])


def _settle(db: Database, settlements: Sequence[Settlement]) -> dict[str, list[Request]]:
    """Replace estimates with costs. Journal the warnings now due, and return them by id."""
    if not (by_id := {each.held.id: each for each in settlements}):
        return {}
    db.defer(f"delete from holds where id in ({_marks(by_id)})", *by_id)
    # One that ended while it was in line has no row.
    before = db.rows(f"delete from spend where id in ({_marks(by_id)}) returning *", *by_id)
    after, changes = [], []
    for row in before:
        each = by_id[row["id"]]
        ticks = each.usage.ticks or 0
        tokens = {name: getattr(each.usage, name) for name in ("input_tokens", "output_tokens")}
        after.append(row | tokens | {"ticks": ticks, "basis": each.basis})
        changes.append((each.held, ticks - each.held.ticks))
    _add_spend(db, after, replacing=before)
    totals = result.rows() if (result := _add_to_totals(db, changes)) else []
    unwarned = {(row["period"], row["scope"]): row["ticks"] for row in totals if not row["warned"]}
    return {held.id: _warn(db, held, unwarned) for held, _ in changes}


def _warn(db: Database, held: Reservation, unwarned: dict[tuple[str, str], int]) -> list[Request]:
    near = [
        meter
        for meter in held.meters
        if meter.span in ("day", "month")
        and (meter.period, meter.scope) in unwarned
        and _is_near(unwarned.pop((meter.period, meter.scope)), meter.limit)
    ]
    due = []
    for reading in read_meters(db, near, held.day):
        if _is_near(reading.used, reading.allowed):
            sql = "update totals set warned = 1 where period = ? and scope = ?"
            db.defer(sql, reading.meter.period, reading.meter.scope)
            due.append(request := warning(reading))
            db.lock(request.place)
    return [request for request in due if add_request(db, request)]


def _is_near(used: int, allowed: int) -> bool:
    return used * 100 >= allowed * WARNING_PERCENT


def _add_holds(db: Database, holds: Iterable[tuple[Hold, State]]) -> None:
    rows = []
    for hold, state in holds:
        now = time.time()
        rows += [
            {
                "id": hold.id,
                "period": meter.period,
                "scope": meter.scope,
                "day": hold.day,
                "request": hold.request,
                "user_id": hold.user,
                "base_limit": meter.limit,
                "estimate": hold.estimate,
                "worst": hold.worst,
                "state": state,
                "position": hold.position,
                "created_at": now,
                "renewed_at": now,
            }
            for meter in hold.meters
        ]
    _insert(db, "holds", rows)


def _add_to_totals(db: Database, changes: Iterable[tuple[Reservation, int]]) -> Result | None:
    """Add ticks to each reservation's meters. The result has the new totals, if there are any."""
    sums: Counter[tuple[str, str]] = Counter()
    for held, ticks in changes:
        sums.update({(meter.period, meter.scope): ticks for meter in held.meters})
    if not (rows := [(*key, ticks) for key, ticks in sums.items()]):
        return None
    return db.defer(
        f"""insert into totals (period, scope, ticks) values {_tuples(rows)}
            on conflict (period, scope) do update set ticks = totals.ticks + excluded.ticks
            returning period, scope, ticks, warned""",
        *chain(*rows),
    )


def _add_spend(db: Database, rows: Sequence[Json], replacing: Sequence[Json] = ()) -> None:
    """Insert rows of `spend`, and keep `spend_sums` equal to their sums."""
    _insert(db, "spend", rows)
    sums: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for row, sign in [*((row, 1) for row in rows), *((row, -1) for row in replacing)]:
        day, month = row["day"], row["day"][:7]
        amounts = {name: sign * row[name] for name in ("input_tokens", "output_tokens", "ticks")}
        estimated = 0 if row["basis"] == "reported" else amounts["ticks"]
        for key in (
            ("all", day, row["user_id"], row["channel"], row["model"]),
            ("day", day, "", "", ""),
            ("user", month, row["user_id"], "", ""),
            ("channel", month, "", row["channel"], ""),
        ):
            sums[key].update(amounts, requests=sign, estimated_ticks=estimated)
    changes = [dict(zip(SUM_KEY, key, strict=True), **amounts) for key, amounts in sums.items()]
    added = ", ".join(f"{name} = spend_sums.{name} + excluded.{name}" for name in SUM_AMOUNTS)
    _insert(db, "spend_sums", changes, f"({', '.join(SUM_KEY)}) do update set {added}")


def _insert(db: Database, table: str, rows: Sequence[Json], on_conflict: str = "") -> None:
    if values := [[row[name] for name in rows[0]] for row in rows]:
        db.defer(
            f"insert into {table} ({', '.join(rows[0])}) values {_tuples(values)}"
            f" on conflict {on_conflict or 'do nothing'}",
            *chain(*values),
        )


def _marks(values: Iterable[object]) -> str:
    return ", ".join("?" for _ in values)


def _tuples(rows: Sequence[Sequence[object]]) -> str:
    return ", ".join([f"({_marks(rows[0])})"] * len(rows))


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
            self._renew(own)
        warnings = _settle(self._db, [s.work for s in steps if isinstance(s.work, Settlement)])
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

    def _renew(self, own: set[str]) -> None:
        now = time.time()
        if own:
            # The room of one that lapsed after it was called has gone to others.
            self._db.defer(
                f"""update holds set renewed_at = ?,
                        state = case when state = 'called' and not {LIVE}
                            then 'waiting' else state end
                    where id in ({_marks(own)})""",
                now,
                *lease_window(),
                *own,
            )
        sql = "delete from holds where state <> 'batched' and renewed_at not between ? and ?"
        self._db.defer(sql, now - KEEP_LAPSED_SECONDS, now + KEEP_LAPSED_SECONDS)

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
        _book(self.db, [held])

    def charge(self, held: Reservation, usage: Usage, basis: Basis) -> list[Request]:
        """`settle`, within the caller's transaction."""
        self.db.lock(LOCK)
        self.db.notify(LINE_MOVED)
        return _settle(self.db, [Settlement(held, usage, basis)]).get(held.id, [])

    @read_only
    def read(self, meter: Meter, day: str) -> Reading:
        return read_meters(self.db, [meter], day)[0]
