"""Reports of spend. They read running sums, so their cost does not grow with the requests."""

from dataclasses import dataclass
from typing import Literal

from grokdesk.budget.holds import LIVE, lease_window
from grokdesk.db.database import Repository, read_only
from grokdesk.records import Json

Grouping = Literal["day", "user", "channel"]

# The sums include the estimates of requests in flight, which people are not shown as spent.
_IN_FLIGHT = f"spend where id in (select id from holds where {LIVE})"
# What a row is named by in `spend_sums`, and in `spend`.
_NAMES = {"day": ("period", "day"), "user": ("user_id",) * 2, "channel": ("channel",) * 2}


@dataclass(frozen=True)
class Ranking:
    top: list[tuple[str, int]]  # names and their ticks
    others: int  # how many more there are
    other_ticks: int


class SpendReports(Repository):
    @read_only
    def of_person(self, user: str, day: str) -> tuple[int, int]:
        """The ticks that a person has spent on a day, and in its month."""

        def spent(grouped_by: str, period: str) -> int:
            ticks: int = self.db.value(
                f"""select coalesce(sum(ticks), 0) - (select coalesce(sum(ticks), 0)
                        from {_IN_FLIGHT} and day like ? and user_id = ?)
                    from spend_sums where grouped_by = ? and period = ? and user_id = ?""",
                *lease_window(),
                *(f"{period}%", user, grouped_by, period, user),
            )
            return ticks

        return spent("all", day), spent("user", day[:7])

    @read_only
    def ranking(self, grouping: Grouping, since: str, until: str, limit: int) -> Ranking:
        """Rank an inclusive range of days, newest first, or one month's people or channels.

        For people and channels, `since` and `until` are both the month.
        """
        name, column = _NAMES[grouping]
        in_flight = self.db.rows(
            f"""select {column} as name, sum(ticks) as ticks
                from {_IN_FLIGHT} and substr(day, 1, {len(since)}) between ? and ? group by 1""",
            *lease_window(),
            since,
            until,
        )
        held = {row["name"]: row["ticks"] for row in in_flight}
        sums = "spend_sums where grouped_by = ? and period between ? and ?"
        order = "name desc" if grouping == "day" else "ticks desc, name"
        # Each name in flight may drop out of the top, so as many more are fetched.
        rows = self.db.rows(
            f"select {name} as name, ticks from {sums} order by {order} limit ?",
            *(grouping, since, until, limit + len(held)),
        )
        top = [(row["name"], row["ticks"] - held.get(row["name"], 0)) for row in rows]
        if grouping != "day":
            top.sort(key=lambda row: (-row[1], row[0]))
        del top[limit:]
        (whole,) = self.db.rows(
            f"select count(*) as names, coalesce(sum(ticks), 0) as ticks from {sums}",
            *(grouping, since, until),
        )
        rest = whole["ticks"] - sum(held.values()) - sum(ticks for _, ticks in top)
        return Ranking(top, whole["names"] - len(top), rest)

    @read_only
    def of_month(self, month: str) -> list[Json]:
        """Sum a month by day, person, channel and model. Unsettled costs are estimates."""
        return self.db.rows(
            """select period as day, user_id, channel, model, requests, input_tokens,
                   output_tokens, ticks, estimated_ticks
               from spend_sums where grouped_by = 'all' and period between ? and ?
               order by period, user_id, channel, model""",
            f"{month}-01",
            f"{month}-31",
        )
