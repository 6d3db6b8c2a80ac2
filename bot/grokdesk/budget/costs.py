"""What each model request cost: its estimate at first, then what was reported."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from grokdesk.budget.holds import (
    Hold,
    add_holds,
)
from grokdesk.budget.totals import add_to_totals, warn
from grokdesk.db.database import (
    Database,
    insert_all,
    marks,
)
from grokdesk.records import (
    Json,
    Request,
    Reservation,
    Usage,
)

Basis = Literal["reported", "estimated", "refused"]

SUM_KEY = ("grouped_by", "period", "user_id", "channel", "model")
SUM_AMOUNTS = ("requests", "input_tokens", "output_tokens", "ticks", "estimated_ticks")


@dataclass(frozen=True)
class Settlement:
    held: Reservation
    usage: Usage
    basis: Basis


def book(db: Database, booked: Sequence[Reservation]) -> None:
    """Charge the estimates. They count from now on, so a crash loses no cost."""
    add_holds(db, [(Hold.of(h), "batched" if h.request_limit is None else "sent") for h in booked])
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
    add_to_totals(db, [(held, held.ticks) for held in booked])


def settle(db: Database, settlements: Sequence[Settlement]) -> dict[str, list[Request]]:
    """Replace estimates with costs. Journal the warnings now due, and return them by id."""
    if not (by_id := {each.held.id: each for each in settlements}):
        return {}
    db.defer(f"delete from holds where id in ({marks(by_id)})", *by_id)
    # One that ended while it was in line has no row.
    before = db.rows(f"delete from spend where id in ({marks(by_id)}) returning *", *by_id)
    after, changes = [], []
    for row in before:
        each = by_id[row["id"]]
        ticks = each.usage.ticks or 0
        tokens = {name: getattr(each.usage, name) for name in ("input_tokens", "output_tokens")}
        after.append(row | tokens | {"ticks": ticks, "basis": each.basis})
        changes.append((each.held, ticks - each.held.ticks))
    _add_spend(db, after, replacing=before)
    totals = result.rows() if (result := add_to_totals(db, changes)) else []
    unwarned = {(row["period"], row["scope"]): row["ticks"] for row in totals if not row["warned"]}
    return {held.id: warn(db, held, unwarned) for held, _ in changes}


def _add_spend(db: Database, rows: Sequence[Json], replacing: Sequence[Json] = ()) -> None:
    """Insert rows of `spend`, and keep `spend_sums` equal to their sums."""
    insert_all(db, "spend", rows)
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
    insert_all(db, "spend_sums", changes, f"({', '.join(SUM_KEY)}) do update set {added}")
