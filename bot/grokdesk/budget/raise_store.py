"""One-day raises of a limit, at most one a day for each, and the refusal that offers one."""

from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, time, timedelta

from grokdesk.budget.totals import raise_key
from grokdesk.config.manifest import Limits
from grokdesk.db.database import Database, Repository, read_only, transaction_on
from grokdesk.records import Button, Notice, Reading, to_ticks, usd, utc


@dataclass(frozen=True)
class Raise:
    day: str
    scope: str
    name: str
    ticks: int
    decided_by: str = ""
    granted: bool = False

    @property
    def key(self) -> str:
        return raise_key(self.day, self.scope)


class Raises(Repository):
    @transaction_on("raises")
    def offer(self, offer: Raise) -> Raise:
        """Store an offer, or return the one that this limit already has for the day."""
        self.db.defer_insert("raises", key=offer.key, **asdict(offer) | {"granted": 0})
        return self._get(offer.key) or offer

    @read_only
    def get(self, key: str) -> Raise | None:
        return self._get(key)

    @transaction_on("raises")
    def ask(self, key: str, user: str) -> Raise | None:
        """Record who asked for an undecided raise, so that they are told the decision."""
        if (found := self._get(key)) and not found.decided_by:
            self.db.defer_insert("raise_askers", raise_key=key, user_id=user)
        return found

    @read_only
    def askers(self, key: str) -> list[str]:
        return self.db.column("select user_id from raise_askers where raise_key = ?", key)

    @transaction_on("raises")
    def decide(self, key: str, admin: str, *, granted: bool) -> None:
        """Record the decision, unless one has been made already."""
        sql = "update raises set decided_by = ?, granted = ? where key = ? and decided_by = ''"
        self.db.defer(sql, admin, int(granted), key)

    def _get(self, key: str) -> Raise | None:
        sql = "select day, scope, name, ticks, decided_by, granted from raises where key = ?"
        for row in self.db.rows(sql, key):
            return Raise(granted=bool(row.pop("granted")), **row)
        return None


def end_of(day: date, span: str = "day") -> float:
    """When a limit's day, or with the span "month" its month, ends."""
    following = day + timedelta(days=1)
    if span == "month":
        following = (day.replace(day=1) + timedelta(days=31)).replace(day=1)
    return datetime.combine(following, time(), UTC).timestamp()


async def refusal(db: Database, limits: Limits, reading: Reading, needed: int, day: date) -> Notice:
    """Explain which limit was reached, and offer a raise. `needed` is 0 for a cancelled request."""
    meter = reading.meter
    step = meter.limit
    if meter.span == "month":
        step = min(step, to_ticks(limits.usd_per_day))
    # It covers any overshoot too, so that a granted raise always leaves room.
    ticks = max(step, needed) + max(reading.used + reading.batched - meter.limit, 0)
    offer = await Raises(db).offer(Raise(str(day), meter.scope, meter.name, ticks))
    resets_at = end_of(day, meter.span)
    reset = (
        "with each new question, and a new thread costs less"
        if meter.span == "question"
        else utc(resets_at)
    )
    figures = f"{usd(reading.used)} is spent"
    if reading.batched:
        figures += f", {usd(reading.batched)} is set aside for work in progress"
    if needed:
        figures += f", and the next step needs about {usd(needed)}"
    text = f"I stopped at {meter.name} of {usd(reading.allowed)}: {figures}. It resets {reset}."
    buttons: tuple[Button, ...] = (Button("Ask an admin for more", "ask_raise", offer.key),)
    if offer.decided_by:
        text, buttons = f"{text} An admin has already decided on a raise today.", ()
    return Notice(text, buttons, (resets_at,), limit=meter.scope)
