"""The totals that limits are checked against, and the warning that one is near."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from grokdesk.budget.holds import (
    LIVE,
    Hold,
    lease_window,
)
from grokdesk.db.database import (
    Database,
    Result,
    tuples,
)
from grokdesk.records import (
    Json,
    Meter,
    Reading,
    Request,
    Reservation,
    ThreadRef,
    usd,
)
from grokdesk.runtime.queue import add_request

WARNING_PERCENT = 80
MAX_METERS = 5000  # in one statement, whose values are limited in number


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


def raise_key(day: str, scope: str) -> str:
    return f"{day}:{scope}"


class Balances:
    """The limits of many requests, read at once, less what this transaction then sets aside."""

    def __init__(self, db: Database, wanted: Iterable[tuple[Sequence[Meter], str]]) -> None:
        self._sums: dict[tuple[str, str], Json] = {}
        self._claimed: Counter[tuple[str, str]] = Counter()
        keys = [*{(m.period, m.scope, raise_key(day, m.scope)) for ms, day in wanted for m in ms}]
        for start in range(0, len(keys), MAX_METERS):
            some = keys[start : start + MAX_METERS]
            for row in db.rows(
                f"""with wanted (period, scope, raise_key) as (values {tuples(some)})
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


def add_to_totals(db: Database, changes: Iterable[tuple[Reservation, int]]) -> Result | None:
    """Add ticks to each reservation's meters. The result has the new totals, if there are any."""
    sums: Counter[tuple[str, str]] = Counter()
    for held, ticks in changes:
        sums.update({(meter.period, meter.scope): ticks for meter in held.meters})
    if not (rows := [(*key, ticks) for key, ticks in sums.items()]):
        return None
    return db.defer(
        f"""insert into totals (period, scope, ticks) values {tuples(rows)}
            on conflict (period, scope) do update set ticks = totals.ticks + excluded.ticks
            returning period, scope, ticks, warned""",
        *chain(*rows),
    )


def warn(db: Database, held: Reservation, unwarned: dict[tuple[str, str], int]) -> list[Request]:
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
