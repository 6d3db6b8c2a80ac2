"""Removing what has grown old. Each step takes one small batch, and says how large it was."""

from grokdesk.agent.store.responses import mark_for_deletion
from grokdesk.db.database import Repository, transaction
from grokdesk.features.table_jobs.store import erase_jobs
from grokdesk.privacy.audit import blank_arguments
from grokdesk.records import ThreadRef

BATCH = 50

_NOTHING_PENDING = """place not in (select place from requests where body is not null)
    and place not in (select place from calls where state <> 'finished')"""
_THREAD_IS_GONE = "not exists (select 1 from threads where threads.place = old.place)"


class Retention(Repository):
    @transaction
    def threads(self, before: float) -> int:
        places = self.db.column(
            f"select place from threads where updated_at < ? and {_NOTHING_PENDING} limit ?",
            before,
            BATCH,
        )
        for place in places:
            for table in ("items", "heard", "calls", "fetches", "copies", "threads"):
                self.db.execute(f"delete from {table} where place = ?", place)
            thread = ThreadRef.parse(place)
            blank_arguments(self.db, "channel = ? and thread = ?", thread.channel, thread.thread)
            mark_for_deletion(self.db, place)
            self.db.insert("unscrubbed", key=f"retention:{before}")
        return len(places)

    @transaction
    def requests(self, before: float) -> int:
        return self._delete("requests", before, _THREAD_IS_GONE, _NOTHING_PENDING)

    @transaction
    def posts(self, before: float) -> int:
        # An admin's copy of a card is outside the thread that waits for it.
        no_open_card = "owner not in (select 'card:' || id from calls where state <> 'finished')"
        return self._delete("posts", before, _THREAD_IS_GONE, _NOTHING_PENDING, no_open_card)

    @transaction
    def reports(self, before: float) -> int:
        if count := self._delete("reports", before):
            self.db.insert("unscrubbed", key=f"retention:{before}")
        return count

    @transaction
    def jobs(self, before: float) -> int:
        old = "select id from jobs where updated_at < ? and erased = 0 and state <> 'running'"
        return len(erase_jobs(self.db, f"id in ({old} limit 1)", before))

    def _delete(self, table: str, before: float, *conditions: str) -> int:
        condition = " and ".join(["created_at < ?", *conditions])
        chosen = f"select key from {table} as old where {condition} limit ?"
        return self.db.execute(f"delete from {table} where key in ({chosen})", before, BATCH)
