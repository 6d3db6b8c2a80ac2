"""What each model request cost, the totals that limits are checked against, and the holds.

A hold is a request that is waiting for money or in flight, with a row for each of its limits. It is
`waiting` in line, `called` once there is room, and `sent` once its estimate is in the totals. Its
process renews it, so a dead process's holds lapse and only their estimates stay. A `batched` hold
outlives its process, as the batch does. Plain functions here run in the caller's transaction.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Literal

import structlog

from grokdesk.db.database import Database, Repository, high_priority, retry_on_outage, transaction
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

LEASE_SECONDS = 30
LINE_MOVED = "grokdesk_spend"

# A time far ahead comes from a clock that has since been corrected.
LIVE = "(state = 'batched' or renewed_at between ? and ?)"


RENEW_SECONDS = 5
POLL_SECONDS = 1  # nothing announces a lapsed hold, a raise, or another process on SQLite
KEEP_LAPSED_SECONDS = 3600  # after an outage, a lapsed hold can still be renewed


Basis = Literal["reported", "estimated", "refused"]

WARNING_PERCENT = 80
# One request is cancelled here whatever `usd_per_turn` is, so a huge one leaves others room.
MAX_REQUEST_TICKS = 25 * TICKS_PER_USD

_COLUMNS = {"day": "day", "user": "user_id", "channel": "channel"}

log = structlog.get_logger()


@dataclass(frozen=True, kw_only=True)
class SpendWarning(Request, kind="spend_warning"):
    """Tells the admins that a limit is near. It is queued, so that no turn waits for it."""

    text: str


def warning(reading: Reading) -> Request:
    meter = reading.meter
    text = (
        f"Spending has reached {WARNING_PERCENT}% of {meter.name}: {usd(reading.used)} of "
        f"{usd(reading.allowed)} is spent for {meter.period} (UTC)."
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


def read_meter(db: Database, meter: Meter, day: str) -> Reading:
    (sums,) = db.rows(
        f"""select coalesce((select ticks from totals where period = ? and scope = ?), 0) as total,
                coalesce(sum(estimate) filter (where state = 'sent'), 0) as sent,
                coalesce(sum(estimate) filter (where state = 'batched'), 0) as batched,
                coalesce(sum(worst) filter (where state in ('called', 'sent')), 0) as in_flight
            from holds where period = ? and scope = ? and {LIVE}""",
        *(meter.period, meter.scope) * 2,
        *lease_window(),
    )
    used = sums["total"] - sums["sent"] - sums["batched"]
    sql = "select ticks from raises where key = ? and granted = 1"
    allowed = meter.limit + (db.value(sql, raise_key(day, meter.scope)) or 0)
    return Reading(meter, used, allowed, sums["batched"], sums["in_flight"])


def _add_hold(db: Database, held: Reservation, state: State, position: int = 0) -> None:
    now = time.time()
    for meter in held.meters:
        if meter.span != "question":  # a turn makes one request at a time
            db.insert(
                "holds",
                id=held.id,
                period=meter.period,
                scope=meter.scope,
                day=held.day,
                request=held.request.key,
                user_id=held.request.user,
                base_limit=meter.limit,
                estimate=held.ticks,
                worst=held.worst,
                state=state,
                position=position,
                created_at=now,
                renewed_at=now,
            )


def front_of_line(db: Database) -> int | None:
    sql = f"select min(position) from holds where state = 'waiting' and {LIVE}"
    front: int | None = db.value(sql, *lease_window())
    return front


def join_line(db: Database, held: Reservation, *, is_under_way: bool) -> None:
    """Add a hold to the line, in rotation by user. A turn that is under way goes first."""
    front = front_of_line(db) or 0
    sql = f"select max(position) from holds where state = 'waiting' and user_id = ? and {LIVE}"
    own_last = db.value(sql, held.request.user, *lease_window()) or front
    _add_hold(db, held, "waiting", front if is_under_way else own_last + 1)


def move_line(db: Database) -> set[str]:
    """Mark the holds that now have room as `called`. Return the ids that still wait."""
    rows = db.rows(
        f"select * from holds where state = 'waiting' and {LIVE} order by position, created_at, id",
        *lease_window(),
    )
    readings: dict[tuple[str, str], Reading] = {}
    full: set[tuple[str, str]] = set()  # nobody overtakes at a limit that another waits for
    waiting: set[str] = set()

    def first_obstacle(limits: list[Json]) -> Reading | None:
        # The workspace's limits come first, which spares most readings when they are the obstacle.
        for row in sorted(limits, key=lambda row: ":" in row["scope"]):
            if (key := (row["period"], row["scope"])) not in readings:
                meter = Meter(row["scope"], row["period"], "day", "", row["base_limit"])
                readings[key] = read_meter(db, meter, row["day"])
            if key in full or row["estimate"] > readings[key].free:
                return readings[key]
        return None

    for id_, group in groupby(rows, key=lambda row: row["id"]):
        limits = list(group)
        if (obstacle := first_obstacle(limits)) is None:
            db.execute("update holds set state = 'called' where id = ?", id_)
            for row in limits:
                before = readings[key := (row["period"], row["scope"])]
                readings[key] = replace(before, in_flight=before.in_flight + row["worst"])
        elif limits[0]["estimate"] > obstacle.left:
            db.execute("delete from holds where id = ?", id_)  # it wakes, and is refused
        else:
            full.add((obstacle.meter.period, obstacle.meter.scope))
            waiting.add(id_)
    if any(row["id"] not in waiting for row in rows):
        db.notify(LINE_MOVED)
    return waiting


class SpendLine:
    """Renews this process's holds, and wakes those whose wait is over."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._own: set[str] = set()
        self._waiting: dict[str, asyncio.Event] = {}
        self._changed = asyncio.Event()
        self._renewed_at = 0.0
        self._poller: asyncio.Task[None] | None = None
        self._listener: asyncio.Task[None] | None = None

    @contextmanager
    def leased(self, id: str) -> Iterator[None]:
        """Keep a hold from lapsing, for as long as the block runs."""
        self._own.add(id)
        # In an empty context, since it serves every request and must not be fenced with one.
        self._poller = self._poller or asyncio.create_task(self._poll(), context=Context())
        try:
            yield
        finally:
            self._own.remove(id)
            self._changed.set()
            if not self._own:
                for task in filter(None, (self._poller, self._listener)):
                    task.cancel()
                self._poller = self._listener = None

    async def wait(self, id: str) -> None:
        """Return once a leased hold is no longer waiting in line."""
        self._listener = self._listener or asyncio.create_task(self._listen(), context=Context())
        self._waiting[id] = woken = asyncio.Event()
        self._changed.set()
        try:
            await woken.wait()
        finally:
            del self._waiting[id]

    def renew(self) -> None:
        """Renew our holds if due. Call it before reading holds, which an outage lets lapse."""
        if self._is_due():
            self._renewed_at = now = time.time()
            own = list(self._own.copy())
            marks = ", ".join(["null"] + ["?"] * len(own))
            self._db.execute(f"update holds set renewed_at = ? where id in ({marks})", now, *own)
            sql = "delete from holds where state <> 'batched' and renewed_at not between ? and ?"
            self._db.execute(sql, now - KEEP_LAPSED_SECONDS, now + KEEP_LAPSED_SECONDS)

    def _is_due(self) -> bool:
        return abs(time.time() - self._renewed_at) > RENEW_SECONDS

    async def _poll(self) -> None:
        def renew_and_move() -> set[str]:
            self.renew()
            return move_line(self._db)

        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._changed.wait()
            self._changed.clear()
            if (waiting := dict(self._waiting)) or self._is_due():
                try:
                    with suppress(StoreUnavailable), high_priority():
                        for id in waiting.keys() - await self._db.run(renew_and_move):
                            waiting[id].set()
                except Exception:  # without this task, nobody in line would ever wake
                    log.exception("cannot move the line for money")

    async def _listen(self) -> None:
        async for _ in self._db.listen(LINE_MOVED):
            self._changed.set()


class Spend(Repository):
    """The ledger. A reservation is charged at once, and corrected when the cost is known."""

    @cached_property
    def line(self) -> SpendLine:
        return SpendLine(self.db)

    async def reserve(self, held: Reservation) -> list[Reading] | None:
        """Reserve for one request, and read its limits. None means that it has joined the line.

        Call it within `line.leased`, and again after `line.wait`. Raises OverLimit.
        """
        outcome = await self._reserve(held, self.line)
        if isinstance(outcome, OverLimit):
            raise outcome
        return outcome

    @transaction
    def _reserve(self, held: Reservation, line: SpendLine) -> list[Reading] | OverLimit | None:
        line.renew()
        is_called = self.db.value("select 1 from holds where id = ? and state = 'called'", held.id)
        # Drop its place in line, or a hold that a crash left for the same request.
        self.db.execute("delete from holds where request = ?", held.request.key)
        readings = [read_meter(self.db, meter, held.day) for meter in held.meters]
        if short := next((each for each in readings if held.ticks > each.left), None):
            return OverLimit(short)  # raising it would undo the deletion
        turn = next((each for each in readings if each.meter.span == "question"), None)
        if turn:
            held = replace(held, request_limit=min(turn.allowed, MAX_REQUEST_TICKS))
        has_room = all(held.needs <= each.free for each in readings)
        if is_called or (has_room and front_of_line(self.db) is None):
            self._book(held)
            return readings
        join_line(self.db, held, is_under_way=bool(turn and turn.used))
        return None

    def hold(self, held: Reservation) -> None:
        """Reserve in the caller's transaction, with no wait. Raises OverLimit or NoRoomYet."""
        readings = [read_meter(self.db, meter, held.day) for meter in held.meters]
        if short := next((each for each in readings if held.ticks > each.left), None):
            raise OverLimit(short)
        if any(held.needs > each.free for each in readings):
            raise NoRoomYet
        self._book(held)

    @retry_on_outage
    @transaction
    def settle(self, held: Reservation, usage: Usage, basis: Basis) -> list[Request]:
        """Replace a reservation with the cost. Journal, and return, the warnings now due."""
        return self.charge(held, usage, basis)

    def charge(self, held: Reservation, usage: Usage, basis: Basis) -> list[Request]:
        """`settle`, within the caller's transaction. It also takes a reservation out of line."""
        self.db.execute("delete from holds where id = ?", held.id)
        if front_of_line(self.db) is not None:
            self.db.notify(LINE_MOVED)
        ticks = usage.ticks or 0
        if not self.db.execute(
            """update spend set ticks = ?, basis = ?, input_tokens = ?, output_tokens = ?
               where id = ?""",
            ticks,
            basis,
            usage.input_tokens,
            usage.output_tokens,
            held.id,
        ):
            return []
        due = []
        for meter in held.meters:
            total = self._add(meter, ticks - held.ticks)
            if meter.span in ("day", "month") and _is_near(total, meter.limit):
                reading = read_meter(self.db, meter, held.day)
                due += [warning(reading)] if self._claim_warning(reading) else []
        return [request for request in due if add_request(self.db, request)]

    @transaction
    def read(self, meter: Meter, day: str) -> Reading:
        return read_meter(self.db, meter, day)

    @transaction
    def by(
        self,
        field: Literal["day", "user", "channel"],
        *,
        since: str,
        until: str,
        user: str | None = None,
    ) -> list[tuple[str, int]]:
        """Sum the ticks in an inclusive range of days: largest first, or newest day first."""
        theirs, values = ("", []) if user is None else ("and user_id = ?", [user])
        order = "name desc" if field == "day" else "total desc, name"
        rows = self.db.rows(
            f"""select {_COLUMNS[field]} as name, sum(ticks) as total from spend
                where day between ? and ? {theirs}
                    and id not in (select id from holds where {LIVE})
                group by name order by {order}""",
            since,
            until,
            *values,
            *lease_window(),
        )
        return [(row["name"], int(row["total"])) for row in rows]

    @transaction
    def of_month(self, month: str) -> list[Json]:
        """Sum a month by day, person, channel and model. Unsettled costs are estimates."""
        return self.db.rows(
            """select day, user_id, channel, model, count(*) as requests,
                   sum(input_tokens) as input_tokens, sum(output_tokens) as output_tokens,
                   sum(ticks) as ticks,
                   sum(case when basis = 'reported' then 0 else ticks end) as estimated_ticks
               from spend where day between ? and ?
               group by day, user_id, channel, model order by day, user_id, channel, model""",
            f"{month}-01",
            f"{month}-31",
        )

    def _book(self, held: Reservation) -> None:
        _add_hold(self.db, held, "batched" if held.request_limit is None else "sent")
        for meter in held.meters:
            self._add(meter, held.ticks)
        self.db.insert(
            "spend",
            id=held.id,
            day=held.day,
            user_id=held.request.user,
            channel=held.request.place.channel,
            turn=held.request.turn,
            model=held.model,
            ticks=held.ticks,
            basis="reserved",
        )

    def _add(self, meter: Meter, ticks: int) -> int:
        """Add to a total. Totals include estimates in flight, so a crash loses no cost."""
        total: int = self.db.value(
            """insert into totals (period, scope, ticks) values (?, ?, ?)
               on conflict (period, scope) do update set ticks = totals.ticks + excluded.ticks
               returning ticks""",
            meter.period,
            meter.scope,
            ticks,
        )
        return total

    def _claim_warning(self, reading: Reading) -> bool:
        if not _is_near(reading.used, reading.allowed):
            return False
        sql = "update totals set warned = 1 where period = ? and scope = ? and warned = 0"
        return self.db.execute(sql, reading.meter.period, reading.meter.scope) == 1


def _is_near(used: int, allowed: int) -> bool:
    return used * 100 >= allowed * WARNING_PERCENT
