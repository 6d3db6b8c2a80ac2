"""Keeps another app and a trigger from setting each other off for ever.

Nothing marks an app's message as a reaction to ours, so this goes by time. One that comes soon
after an answer may be its echo. After too many such rounds, and until that time is up, a run only
reads and answers its owner in private. The other app gets nothing to answer, and no alert is lost.
"""

from grokdesk.db.database import Repository, read_only, transaction_on
from grokdesk.features.triggers.records import BY_APP, Trigger
from grokdesk.features.triggers.store import trigger_lock
from grokdesk.records import Request, TurnRequest

ECHO_SECONDS = 120


def app_message_time(trigger: Trigger, run: Request) -> float | None:
    """The time of the message by which an app set a run off, if this request can echo it."""
    is_by_app = isinstance(run, TurnRequest) and run.origin == BY_APP
    # A card's resumption needs a person's click, so only a run's first request can echo.
    if is_by_app and run.key == run.turn and trigger.source != "webhook":
        return float(run.turn.rpartition(":")[2])
    return None


class Echoes(Repository):
    @read_only
    def is_suspected(self, trigger: Trigger, run: Request) -> bool:
        """Whether this run follows so many quick exchanges with an app that it may be a loop."""
        if (at := app_message_time(trigger, run)) is None:
            return False
        rounds, answered_at = self._latest(trigger.id)
        return rounds >= trigger.max_rounds_with_apps and 0 < at - answered_at < ECHO_SECONDS

    @transaction_on(lambda trigger_id, *_: [trigger_lock(trigger_id)])
    def note_answer(self, trigger_id: str, at: float, now: float) -> None:
        """Count the answer to an app's message of this time, if it begins a new round."""
        rounds, answered_at = self._latest(trigger_id)
        if at <= answered_at <= now:
            return
        self.db.execute(
            """insert into trigger_echoes (id, rounds, answered_at) values (?, ?, ?)
               on conflict (id) do update
               set rounds = excluded.rounds, answered_at = excluded.answered_at""",
            trigger_id,
            rounds + 1 if 0 < at - answered_at < ECHO_SECONDS else 1,
            now,
        )

    def _latest(self, trigger_id: str) -> tuple[int, float]:
        for row in self.db.rows("select * from trigger_echoes where id = ?", trigger_id):
            return row["rounds"], row["answered_at"]
        return 0, 0
