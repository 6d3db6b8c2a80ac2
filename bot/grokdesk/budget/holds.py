"""Holds: requests that are waiting for money or in flight, with a row for each of their limits.

A hold is `waiting` in line, `called` once there is room, and `sent` once its estimate is in the
totals. Its process renews it, so a dead process's holds lapse and only their estimates stay. A
`batched` hold outlives its process, as the batch does.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from grokdesk.db.database import (
    Database,
    Result,
    insert_all,
    marks,
)
from grokdesk.records import (
    Meter,
    Reservation,
)

State = Literal["waiting", "called", "sent", "batched"]

LEASE_SECONDS = 30
KEEP_LAPSED_SECONDS = 3600  # after an outage, a lapsed hold can still be renewed

# A time far ahead comes from a clock that has since been corrected.
LIVE = "(state = 'batched' or renewed_at between ? and ?)"


def lease_window() -> tuple[float, float]:
    now = time.time()
    return now - LEASE_SECONDS, now + LEASE_SECONDS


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


def read_line(db: Database) -> list[Hold]:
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


def add_holds(db: Database, holds: Iterable[tuple[Hold, State]]) -> None:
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
    insert_all(db, "holds", rows)


def drop_holds(db: Database, arrivals: Sequence[Reservation]) -> Result:
    """Drop these requests' places in line, and any holds that a crash left for them."""
    return db.defer(
        f"""delete from holds where request in ({marks(arrivals)})
            returning id, (state = 'called' and {LIVE}) as is_called""",
        *(held.request.key for held in arrivals),
        *lease_window(),
    )


def renew_holds(db: Database, own: set[str]) -> None:
    now = time.time()
    if own:
        # The room of one that lapsed after it was called has gone to others.
        db.defer(
            f"""update holds set renewed_at = ?,
                    state = case when state = 'called' and not {LIVE}
                        then 'waiting' else state end
                where id in ({marks(own)})""",
            now,
            *lease_window(),
            *own,
        )
    sql = "delete from holds where state <> 'batched' and renewed_at not between ? and ?"
    db.defer(sql, now - KEEP_LAPSED_SECONDS, now + KEEP_LAPSED_SECONDS)
