"""The requests that are in flight or in line for money. These run in the caller's transaction.

A hold has a row for each of its limits. It is `waiting` in line, `called` once there is room for
it, and `sent` once its estimate is in the totals. Its process renews it, so a dead one's lapses,
and only the estimate stays. A `batched` hold outlives its process, as the batch does.
"""

import time
from dataclasses import replace
from itertools import groupby
from typing import Literal

from grokdesk.budget.raise_store import raised_by
from grokdesk.db.database import Database
from grokdesk.records import Json, Meter, Reading, Reservation

State = Literal["waiting", "called", "sent", "batched"]

LEASE_SECONDS = 30
LINE_MOVED = "grokdesk_spend"

# A time far ahead comes from a clock that has since been corrected.
LIVE = "(state = 'batched' or renewed_at between ? and ?)"


def lease_window() -> tuple[float, float]:
    now = time.time()
    return now - LEASE_SECONDS, now + LEASE_SECONDS


def read(db: Database, meter: Meter, day: str) -> Reading:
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
    allowed = meter.limit + raised_by(db, day, meter.scope)
    return Reading(meter, used, allowed, sums["batched"], sums["in_flight"])


def add(db: Database, held: Reservation, state: State, position: int = 0) -> None:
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
    """People take turns, so that one's flood starves nobody. A turn under way goes first."""
    front = front_of_line(db) or 0
    sql = f"select max(position) from holds where state = 'waiting' and user_id = ? and {LIVE}"
    own_last = db.value(sql, held.request.user, *lease_window()) or front
    add(db, held, "waiting", front if is_under_way else own_last + 1)


def move_line(db: Database) -> set[str]:
    """Call whoever now has room, on any replica. Returns the ids of those who still wait."""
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
                readings[key] = read(db, meter, row["day"])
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
