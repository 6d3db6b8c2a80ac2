"""What each model request cost, and the running totals that limits are checked against."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from grokdesk.records import Json, Request, Usage
from grokdesk.store.database import Section, patient, transaction
from grokdesk.store.journal import add_request
from grokdesk.store.raises import raised_by

Basis = Literal["reported", "estimated", "refused"]

WARNING_PERCENT = 80

_COLUMNS = {"day": "day", "user": "user_id", "channel": "channel"}


@dataclass(frozen=True)
class Meter:
    """One limit, over one period."""

    scope: str  # which limit it is, and whose
    period: str  # a day, a month, a turn or a job
    span: Literal["question", "job", "day", "month"]
    name: str
    limit: int


@dataclass(frozen=True)
class Reading:
    meter: Meter
    used: int  # spent or reserved
    allowed: int  # the limit, with the day's raise


@dataclass(frozen=True)
class Reservation:
    id: str
    day: str
    request: Request
    model: str
    ticks: int
    meters: Sequence[Meter]


class OverLimit(Exception):
    """A reservation does not fit, so nothing was reserved."""

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading.meter.scope)
        self.reading = reading


class Spend(Section):
    @transaction
    def reserve(self, held: Reservation) -> None:
        self.hold(held)

    def hold(self, held: Reservation) -> None:
        """`reserve`, within the caller's transaction."""
        for meter in held.meters:
            # Adding first locks the total. Raising rolls every addition back.
            now = self._add(meter, held.day, held.ticks)
            if now.used > now.allowed:
                raise OverLimit(Reading(meter, now.used - held.ticks, now.allowed))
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

    @patient
    @transaction
    def settle(
        self, held: Reservation, usage: Usage, basis: Basis, warning: Callable[[Reading], Request]
    ) -> list[Request]:
        """Replace a reservation with the cost. Journal, and return, the warnings now due."""
        return self.charge(held, usage, basis, warning)

    def charge(
        self, held: Reservation, usage: Usage, basis: Basis, warning: Callable[[Reading], Request]
    ) -> list[Request]:
        """`settle`, within the caller's transaction."""
        ticks = usage.ticks or 0
        self.db.execute(
            """update spend set ticks = ?, basis = ?, input_tokens = ?, output_tokens = ?
               where id = ?""",
            ticks,
            basis,
            usage.input_tokens,
            usage.output_tokens,
            held.id,
        )
        readings = [self._add(meter, held.day, ticks - held.ticks) for meter in held.meters]
        due = [warning(reading) for reading in readings if self._claim_warning(reading)]
        return [request for request in due if add_request(self.db, request)]

    @transaction
    def read(self, meter: Meter, day: str) -> Reading:
        return self._read(meter, day)

    @transaction
    def by(
        self,
        field: Literal["day", "user", "channel"],
        *,
        since: str,
        until: str,
        user: str | None = None,
    ) -> list[tuple[str, int]]:
        """Ticks from one day to another, inclusive: the largest first, or the newest day."""
        theirs, values = ("", []) if user is None else ("and user_id = ?", [user])
        order = "name desc" if field == "day" else "total desc, name"
        rows = self.db.rows(
            f"""select {_COLUMNS[field]} as name, sum(ticks) as total from spend
                where day between ? and ? {theirs} group by name order by {order}""",
            since,
            until,
            *values,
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

    def _add(self, meter: Meter, day: str, ticks: int) -> Reading:
        self.db.execute(
            """insert into totals (period, scope, ticks) values (?, ?, ?)
               on conflict (period, scope) do update set ticks = totals.ticks + excluded.ticks""",
            meter.period,
            meter.scope,
            ticks,
        )
        return self._read(meter, day)

    def _read(self, meter: Meter, day: str) -> Reading:
        sql = "select ticks from totals where period = ? and scope = ?"
        used = self.db.value(sql, meter.period, meter.scope) or 0
        return Reading(meter, used, meter.limit + raised_by(self.db, day, meter.scope))

    def _claim_warning(self, reading: Reading) -> bool:
        meter = reading.meter
        is_near = reading.used * 100 >= reading.allowed * WARNING_PERCENT
        if meter.span in ("question", "job") or not is_near:
            return False
        sql = "update totals set warned = 1 where period = ? and scope = ? and warned = 0"
        return self.db.execute(sql, meter.period, meter.scope) == 1
