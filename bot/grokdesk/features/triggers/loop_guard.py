"""Keeps another app and a trigger from setting each other off for ever.

Nothing marks an app's message as a reaction to ours, and real alerts can come just as quickly. But
they keep coming while the bot is quiet, and reactions do not. So after many quick rounds the next
run is delayed, and any later message from the app in that pause clears it. An app that sits out
every pause, and posts again right after each answer, gets no more to react to: that run answers,
and offers its cards, in its owner's direct messages. The guard never drops a run.
"""

from dataclasses import dataclass

from grokdesk.db.database import Database, Repository, read_only, transaction_on
from grokdesk.features.triggers.records import Occasion, Trigger, trigger_of
from grokdesk.features.triggers.store import trigger_lock
from grokdesk.text import digest

REACTION_SECONDS = 30  # an app's message this soon after an answer may be a reaction to it
PAUSE_SECONDS = 90  # counted from that answer
MAX_PAUSES = 2  # a real alert can fit one by chance


@dataclass(frozen=True)
class LoopCheck:
    """What the guard asks of one run."""

    app: str = ""  # a key for the trigger and the app. Empty if no app's message set the run off
    due_at: float = 0
    is_loop: bool = False


def check_for_loop(db: Database, trigger: Trigger, occasion: Occasion, now: float) -> LoopCheck:
    """Decide whether a new run starts now, later or in private. Needs the trigger's lock."""
    if occasion.person or trigger.source == "webhook":
        return LoopCheck()
    app = f"{trigger.id}/{digest(occasion.sender, 16)}"
    rounds, answered_at = _rounds(db, app)
    if not 0 <= now - answered_at < REACTION_SECONDS:  # it posts without being answered
        db.defer("delete from trigger_rounds where app = ?", app)
        return LoopCheck(app)
    if rounds >= trigger.max_rounds_with_apps + MAX_PAUSES:
        return LoopCheck(app, is_loop=True)
    if rounds >= trigger.max_rounds_with_apps:
        return LoopCheck(app, due_at=answered_at + PAUSE_SECONDS)
    return LoopCheck(app)


def _rounds(db: Database, app: str) -> tuple[int, float]:
    """How many quick rounds there have been in a row with an app, and when the last one ended."""
    for row in db.rows("select rounds, answered_at from trigger_rounds where app = ?", app):
        return row["rounds"], row["answered_at"]
    return 0, 0


class LoopGuard(Repository):
    @read_only
    def is_loop(self, turn: str) -> bool:
        return bool(self.db.value("select is_loop from trigger_runs where turn = ?", turn))

    @transaction_on(lambda turn, _: [trigger_lock(trigger_of(turn))])
    def count_round(self, turn: str, now: float) -> None:
        """Note that a run is about to answer an app. Runs that overlap count as one round."""
        sql = "select app, started_at from trigger_runs where turn = ? and is_loop = 0"
        for run in self.db.rows(sql, turn):
            rounds, answered_at = _rounds(self.db, run["app"])
            if run["app"] and not run["started_at"] <= answered_at <= now:
                self.db.execute(
                    """insert into trigger_rounds (app, rounds, answered_at) values (?, ?, ?)
                       on conflict (app) do update
                       set rounds = excluded.rounds, answered_at = excluded.answered_at""",
                    *(run["app"], rounds + 1, now),
                )
