"""Takes a forgotten person's or thread's messages out of the index, and keeps them out."""

from collections.abc import Sequence

from grokdesk.agent.store.threads import forgetting_scopes
from grokdesk.db.database import Database, marks
from grokdesk.db.schema import Erasure
from grokdesk.features.knowledge.index.entries import IN_CHANNEL, LOCK, delete_entries, last_id
from grokdesk.features.knowledge.records import Message
from grokdesk.records import Json, ThreadRef


def order_erasure(db: Database, erasure: Erasure) -> None:
    """Note what `remove_forgotten` is to delete. A deleted question goes as any message does."""
    if not erasure.turn and (last := last_id(db)):
        place = erasure.place or ThreadRef("")
        db.defer_insert(
            "knowledge_erasures",
            key=erasure.order,
            user_id=erasure.user,
            channel=place.channel,
            thread=place.thread,
            last_entry=last,
        )


def remove_forgotten(db: Database) -> int:
    """Delete a batch of what was ordered erased, and count it."""
    db.lock(LOCK)
    for order in db.rows("select * from knowledge_erasures"):
        if count := _remove(db, order):
            return count
        db.defer("delete from knowledge_erasures where key = ?", order["key"])
    return 0


def _remove(db: Database, order: Json) -> int:
    where, values = "id <= ?", [order["last_entry"]]
    if order["user_id"]:
        where, values = f"{where} and user_id = ?", [*values, order["user_id"]]
    if not order["channel"]:
        return delete_entries(db, where, *values)
    if not order["thread"]:  # a conversation outside threads is a direct message
        return 0
    values += [order["channel"], order["thread"]]
    return sum(
        delete_entries(db, f"{where} and {IN_CHANNEL} and {column} = ?", *values)
        for column in ("item", "thread")
    )


def without_erased(db: Database, messages: Sequence[Message]) -> list[Message]:
    """Leave out those that were deleted, or written before a forgetting that covers them."""
    ids = [message.id for message in messages]
    sql = f"select message from knowledge_deletions where message in ({marks(ids)})"
    deleted = set(db.column(sql, *ids))
    scopes = list({scope for message in messages for scope in _scopes(message)})
    rows = db.rows(f"select * from forgettings where scope in ({marks(scopes)})", *scopes)
    until = {row["scope"]: row["microseconds"] / 1e6 for row in rows}

    def is_forgotten(message: Message) -> bool:
        return any(float(message.ts) <= until.get(scope, -1) for scope in _scopes(message))

    return [m for m in messages if m.id not in deleted and not (until and is_forgotten(m))]


def _scopes(message: Message) -> tuple[str, ...]:
    return forgetting_scopes(message.user, ThreadRef(message.channel, message.thread or message.ts))
