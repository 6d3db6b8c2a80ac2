"""The table of ratings. It holds none of a conversation's words: those stay in the transcript."""

from grokdesk.db.database import Database
from grokdesk.db.schema import By, Erasure, Migration, OlderThan, Table


def _erase(db: Database, erasure: Erasure) -> None:
    """A rating goes with its rater, and with its question, which its reason may quote."""
    for user in ("user_id", "asker"):
        for thread in ("place", "shown_in"):
            By(user=user, thread=thread, turn="turn").delete(db, "ratings", erasure)


MIGRATIONS = [
    Migration(
        "initial",
        """create table ratings (
            turn text not null,
            user_id text not null,
            position integer not null,  -- in the journal, of the last click or form
            is_up integer not null,
            reason text not null,
            sends_words integer not null,
            rated_at real not null,
            asker text not null,
            place text not null,  -- the turn's thread, which Slack may not have
            shown_in text not null,  -- the answer's thread in Slack
            channel text not null,
            message text not null,  -- the answer's ts
            is_private integer not null,
            week text not null,  -- the Monday before the answer, in UTC
            model text not null,
            tools text not null,  -- JSON
            ticks bigint not null,
            seconds real not null,
            primary key (turn, user_id)
        )""",
        "create index ratings_in_order on ratings (position)",
        "create index ratings_by_user on ratings (user_id)",
        "create index ratings_by_asker on ratings (asker)",
        "create index ratings_by_place on ratings (place)",
        "create index ratings_by_thread on ratings (shown_in)",
        "create index ratings_by_message on ratings (channel, message)",
        "create index ratings_by_age on ratings (rated_at)",
    ),
]

TABLES = [Table("ratings", erase=_erase, expire=OlderThan("rated_at"))]
