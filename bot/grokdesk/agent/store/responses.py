"""Every response that the provider may have stored, until it has been deleted there."""

import uuid

from grokdesk.db.database import Database, Repository, retry_on_outage, transaction
from grokdesk.privacy.audit import Entry, add_entry
from grokdesk.records import Request, ThreadRef, Usage
from grokdesk.runtime.queue import is_forgotten


def mark_for_deletion(db: Database, place: str) -> None:
    db.execute("update responses set condemned = 1 where place = ?", place)


class Responses(Repository):
    @retry_on_outage
    @transaction
    def record(self, request: Request, erasures: int, usage: Usage) -> None:
        """Note what a request left at the provider and ran there, however it ended."""
        db, place = self.db, request.place
        if usage.response_id:
            # If something was erased meanwhile, this response still holds it.
            stale = erasures != db.value("select erasures from threads where place = ?", str(place))
            db.insert("responses", id=usage.response_id, place=str(place), condemned=int(stale))
        for tool, call in usage.server_calls:
            entry = Entry(
                kind="tool",
                user_id=request.user,
                channel=place.channel,
                thread=place.thread,
                action=f"mcp.{call.name}" if tool == "mcp" else tool,
                arguments=None if is_forgotten(db, request.turn) else call.arguments,
                outcome="called",
                ticks=usage.ticks,
            )
            add_entry(db, uuid.uuid4().hex, entry, request.turn, is_effect=tool == "mcp")

    @transaction
    def erasures(self, place: ThreadRef) -> int:
        """The count to give to `record`, read before the request is sent."""
        return self.db.value("select erasures from threads where place = ?", str(place)) or 0

    @transaction
    def condemned(self, after: str, limit: int) -> list[str]:
        sql = "select id from responses where condemned = 1 and id > ? order by id limit ?"
        return self.db.column(sql, after, limit)

    @transaction
    def count_pending_delete(self) -> int:
        return int(self.db.value("select count(*) from responses where condemned = 1"))

    @transaction
    def remove(self, response_id: str) -> None:
        self.db.execute("delete from responses where id = ?", response_id)
