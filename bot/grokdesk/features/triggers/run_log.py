"""Each trigger's recent runs: what its rate and its repeats are judged by, and what people see."""

from dataclasses import dataclass
from typing import Literal

from grokdesk.db.database import Repository, read_only, transaction_on
from grokdesk.features.triggers.records import trigger_of
from grokdesk.features.triggers.store import trigger_lock
from grokdesk.records import ThreadRef

Outcome = Literal["answered", "silent", "failed", "over_limit"]


@dataclass(frozen=True, kw_only=True)
class LoggedRun:
    turn: str
    place: ThreadRef  # a webhook's run has no thread here
    started_at: float
    outcome: Outcome | Literal["running", "waiting", "stopped"]  # waiting: for an approval
    ticks: int


def due_key(turn: str) -> str:
    """The key of the request that starts a run."""
    return f"due:{turn}"


class RunLog(Repository):
    @read_only
    def last(self, trigger_id: str, count: int) -> list[LoggedRun]:
        """A trigger's last runs, newest first."""
        rows = self.db.rows(
            """select turn, place, started_at, case
                   when outcome <> '' then outcome
                   when exists (select 1 from requests where body is not null
                       and (key = 'due:' || runs.turn or requests.turn = runs.turn)) then 'running'
                   when exists (select 1 from calls where calls.turn = runs.turn
                       and state <> 'finished') then 'waiting'
                   else 'stopped' end as outcome,
                   coalesce((select ticks from totals
                       where period = runs.turn and scope = 'turn:' || runs.user_id), 0) as ticks
               from trigger_runs as runs where trigger_id = ? order by id desc limit ?""",
            trigger_id,
            count,
        )
        return [LoggedRun(place=ThreadRef.parse(row.pop("place")), **row) for row in rows]

    @transaction_on(lambda turn, _: [trigger_lock(trigger_of(turn))])
    def end(self, turn: str, outcome: Outcome) -> None:
        self.db.defer("update trigger_runs set outcome = ? where turn = ?", outcome, turn)
