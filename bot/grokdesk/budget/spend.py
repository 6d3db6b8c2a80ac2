"""What each model request cost, and the running totals that limits are checked against."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from grokdesk.budget import holds
from grokdesk.budget.spend_line import SpendLine
from grokdesk.db.database import Repository, retry_on_outage, transaction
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
from grokdesk.runtime.journal import add_request

Basis = Literal["reported", "estimated", "refused"]

WARNING_PERCENT = 80
# One request is cancelled here whatever `usd_per_turn` is, so a huge one leaves others room.
MAX_REQUEST_TICKS = 25 * TICKS_PER_USD

_COLUMNS = {"day": "day", "user": "user_id", "channel": "channel"}


@dataclass(frozen=True, kw_only=True)
class SpendWarning(Request, kind="spend_warning"):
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
    """Only the requests in flight are in a reservation's way, so try again shortly."""


class Spend(Repository):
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
        # Its own place in line, or what a crash left of this same request.
        self.db.execute("delete from holds where request = ?", held.request.key)
        readings = [holds.read(self.db, meter, held.day) for meter in held.meters]
        if short := next((each for each in readings if held.ticks > each.left), None):
            return OverLimit(short)  # raising it would undo the deletion
        turn = next((each for each in readings if each.meter.span == "question"), None)
        if turn:
            held = replace(held, request_limit=min(turn.allowed, MAX_REQUEST_TICKS))
        has_room = all(held.needs <= each.free for each in readings)
        if is_called or (has_room and holds.front_of_line(self.db) is None):
            self._book(held)
            return readings
        holds.join_line(self.db, held, is_under_way=bool(turn and turn.used))
        return None

    def hold(self, held: Reservation) -> None:
        """Reserve for a job, within the caller's transaction. Raises OverLimit or NoRoomYet."""
        readings = [holds.read(self.db, meter, held.day) for meter in held.meters]
        if short := next((each for each in readings if held.ticks > each.left), None):
            raise OverLimit(short)
        if any(held.needs > each.free for each in readings):
            raise NoRoomYet
        self._book(held)

    @retry_on_outage
    @transaction
    def settle(
        self,
        held: Reservation,
        usage: Usage,
        basis: Basis,
        warning: Callable[[Reading], Request] = warning,
    ) -> list[Request]:
        """Replace a reservation with the cost. Journal, and return, the warnings now due."""
        return self.charge(held, usage, basis, warning)

    def charge(
        self,
        held: Reservation,
        usage: Usage,
        basis: Basis,
        warning: Callable[[Reading], Request] = warning,
    ) -> list[Request]:
        """`settle`, within the caller's transaction. It also takes a reservation out of line."""
        self.db.execute("delete from holds where id = ?", held.id)
        if holds.front_of_line(self.db) is not None:
            self.db.notify(holds.LINE_MOVED)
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
                reading = holds.read(self.db, meter, held.day)
                due += [warning(reading)] if self._claim_warning(reading) else []
        return [request for request in due if add_request(self.db, request)]

    @transaction
    def read(self, meter: Meter, day: str) -> Reading:
        return holds.read(self.db, meter, day)

    @transaction
    def by(
        self,
        field: Literal["day", "user", "channel"],
        *,
        since: str,
        until: str,
        user: str | None = None,
    ) -> list[tuple[str, int]]:
        """Ticks spent from one day to another, inclusive: the largest first, or the newest day."""
        theirs, values = ("", []) if user is None else ("and user_id = ?", [user])
        order = "name desc" if field == "day" else "total desc, name"
        rows = self.db.rows(
            f"""select {_COLUMNS[field]} as name, sum(ticks) as total from spend
                where day between ? and ? {theirs}
                    and id not in (select id from holds where {holds.LIVE})
                group by name order by {order}""",
            since,
            until,
            *values,
            *holds.lease_window(),
        )
        return [(row["name"], int(row["total"])) for row in rows]

    @transaction
    def of_month(self, month: str) -> list[Json]:
        """A row for each day, person, channel and model. What is unsettled is an estimate."""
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
        holds.add(self.db, held, "batched" if held.request_limit is None else "sent")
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
        """A total includes the estimates of what is in flight, so a crash loses none."""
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
