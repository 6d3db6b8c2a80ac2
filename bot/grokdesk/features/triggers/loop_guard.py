"""Keeps another app and a trigger from setting each other off for ever.

Nothing marks an app's message as a reaction to ours, and real alerts can come just as quickly. But
they keep coming while the bot is quiet, and reactions do not. So after many quick rounds the next
run is delayed, and any later message from the app in that pause clears it. An app that sits out
every pause, and posts again right after each answer, gets no more to react to: that run answers,
and offers its cards, in its owner's direct messages. The guard never drops a run.
"""

from dataclasses import dataclass

from grokdesk.db.database import Database, Repository, read_only, transaction_on
from grokdesk.features.triggers.records import Trigger, TriggerEvent, trigger_of
from grokdesk.features.triggers.store import trigger_lock
from grokdesk.runtime.queue import TOLERANCE_SECONDS
from grokdesk.text import digest

REACTION_SECONDS = 30  # an app's message this soon after an answer may be a reaction to it
PAUSE_SECONDS = 90  # counted from that answer
MAX_PAUSES = 2  # a real alert can fit one by chance


@dataclass(frozen=True)
class LoopCheck:
    """What the guard asks of one run."""

    due_at: float = 0
    is_loop: bool = False


def note_app(db: Database, trigger: Trigger, event: TriggerEvent, now: float) -> str:
    """Start the count anew if an app has posted unprompted. Needs the trigger's lock.

    Returns the key of the trigger's rounds with that app, or "" for a person or a webhook.
    """
    if event.person or trigger.source == "webhook":
        return ""
    app = f"{trigger.id}/{digest(event.sender, 16)}"
    unprompted = "delete from trigger_rounds where app = ? and answered_at not between ? and ?"
    db.defer(unprompted, app, now - REACTION_SECONDS, now + TOLERANCE_SECONDS)
    return app


def check_for_loop(db: Database, trigger: Trigger, app: str) -> LoopCheck:
    """Decide, after `note_app`, whether a new run starts now, later or in private."""
    rounds, answered_at = _rounds(db, app) if app else (0, 0)
    if rounds >= trigger.max_rounds_with_apps + MAX_PAUSES:
        return LoopCheck(is_loop=True)
    if rounds >= trigger.max_rounds_with_apps:
        return LoopCheck(due_at=answered_at + PAUSE_SECONDS)
    return LoopCheck()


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
            if run["app"] and run["started_at"] > answered_at:
                self.db.execute(
                    """insert into trigger_rounds (app, rounds, answered_at) values (?, ?, ?)
                       on conflict (app) do update
                       set rounds = excluded.rounds, answered_at = excluded.answered_at""",
                    *(run["app"], rounds + 1, now),
                )
