"""Erases a person's or a thread's content, or a deleted question, here and at xAI.

Each table's own `erase` rule does the work.
"""

import asyncio
import math
from dataclasses import dataclass
from functools import partial

from grokdesk.db.database import Database, Repository, encode, transaction
from grokdesk.db.schema import By, Erasure, declared_tables
from grokdesk.errors import ModelError
from grokdesk.ports import Model
from grokdesk.privacy.audit import Entry, add_entry
from grokdesk.records import Call, Request, ThreadRef
from grokdesk.runtime.queue import pending_requests

DELETIONS_AT_ONCE = 8
# Anyone can have something erased, and nothing is acknowledged while the database is rewritten.
QUICK_SCRUB_BYTES = 16_000_000

SLACK_KEEPS = "Messages and files in Slack are not deleted."
STILL_STORED = "Stored responses not yet deleted at xAI: {}. The running bot keeps trying."
STILL_AT_WORK = "A request was still under way. What xAI stores of it is deleted after it ends."
STILL_ON_DISK = "The database's files may keep traces for now. The running bot clears them hourly."


@dataclass(frozen=True)
class Scope:
    """Whose content, and where. What is left out does not narrow it."""

    user: str = ""
    place: ThreadRef | None = None

    def __post_init__(self) -> None:
        if not (self.user or self.place):
            raise ValueError("A scope needs a person or a thread.")

    def covers(self, work: Request | Call) -> bool:
        return self.user in ("", work.user) and self.place in (None, work.place)


class Eraser(Repository):
    @transaction
    def erase(self, order: Request, scope: Scope, *, by_admin: bool) -> bool:
        """Carry out an order, once. True means that an affected thread still has a turn at work."""
        db, thread = self.db, scope.place or ThreadRef("")
        entry = Entry(
            kind="forget",
            user_id=order.user,
            channel=thread.channel,
            thread=thread.thread,
            arguments=encode(scope),
        )
        if not add_entry(db, order.key, entry):
            return False
        erasure = Erasure(user=scope.user, place=scope.place, order=order.key, by_admin=by_admin)
        self._apply(erasure)
        return any(
            each.turn and str(each.place) in erasure.threads for each in pending_requests(db)
        )

    @transaction
    def erase_question(self, order: Request, turn: str) -> bool:
        """Erase a deleted question, as forgetting would. False means that there was none."""
        found = "select user_id, place from requests where key = ? and key = turn and forgotten = 0"
        for question in self.db.rows(found, turn):
            place = ThreadRef.parse(question["place"])
            self._apply(Erasure(user=question["user_id"], place=place, turn=turn, order=order.key))
            return True
        return False

    def _apply(self, erasure: Erasure) -> None:
        for table in declared_tables():
            if isinstance(table.erase, By):
                table.erase.delete(self.db, table.name, erasure)
            elif callable(table.erase):
                table.erase(self.db, erasure)


async def forget(
    db: Database,
    model: Model | None,
    order: Request,
    scope: Scope,
    *,
    by_admin: bool,
    scrub_bytes: float = math.inf,
) -> str:
    """Erase what the scope covers, and return sentences that say how far that got.

    Background tasks do the rest: the deletions at xAI if there is no model, and the scrubbing of
    a database that is larger than `scrub_bytes`.
    """
    at_work = await Eraser(db).erase(order, scope, by_admin=by_admin)
    scrubbed = await db.scrub(scrub_bytes)
    if model:
        await delete_pending_responses(db, model)
    left = await db.run(lambda: db.value("select count(*) from responses where condemned = 1"))
    sentences = [
        "Erased here." if left or at_work else "Erased here and at xAI.",
        STILL_STORED.format(left) if left else "",
        STILL_AT_WORK if at_work else "",
        "" if scrubbed else STILL_ON_DISK,
        SLACK_KEEPS,
    ]
    return " ".join(filter(None, sentences))


async def delete_pending_responses(db: Database, model: Model) -> None:
    """Delete what waits to be deleted at xAI. What fails stays on the list."""

    async def delete(response_id: str) -> bool:
        try:
            await model.forget(response_id)
        except ModelError:
            return False
        await db.run(lambda: db.execute("delete from responses where id = ?", response_id))
        return True

    page = "select id from responses where condemned = 1 and id > ? order by id limit ?"
    last = ""
    while batch := await db.run(partial(db.column, page, last, DELETIONS_AT_ONCE)):
        if not any(await asyncio.gather(*map(delete, batch))):
            return  # an outage: the rest would fail too
        last = batch[-1]
