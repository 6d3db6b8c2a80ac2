"""Keeps another app and a trigger from setting each other off for ever.

Nothing marks an app's message as a reaction to ours, so this goes by time. One that comes soon
after an answer may be its echo. After too many such rounds the trigger ignores apps until that
time is up, which leaves the other app nothing to answer.
"""

from grokdesk.db.database import Repository, read_only, transaction_on
from grokdesk.features.triggers.store import trigger_lock

ECHO_SECONDS = 120


class Echoes(Repository):
    @read_only
    def rounds_before(self, trigger_id: str, at: float) -> tuple[int, float]:
        """How many rounds led to a message of this time, and when the last was answered."""
        rounds, answered_at = self._latest(trigger_id)
        return rounds if 0 < at - answered_at < ECHO_SECONDS else 0, answered_at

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
