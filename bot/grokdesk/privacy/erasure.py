"""Erases a person's or a thread's content, or a deleted question, here and at xAI.

Each table's own `erase` rule does the work. A person can have thousands of threads, so an order is
first recorded in `erasures`, and then carried out a thread at a time. Each step can be repeated.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from grokdesk.db.database import Database, Repository, decode, encode, transaction
from grokdesk.db.schema import By, Erasure, declared_tables
from grokdesk.errors import ModelError
from grokdesk.ports import Model
from grokdesk.privacy.audit import Entry, add_entry, blank_in_batches
from grokdesk.records import Call, Request, ThreadRef

DELETIONS_AT_ONCE = 8
_AT_WORK = "select distinct place from requests where body is not null and turn <> ''"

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


@dataclass(frozen=True, kw_only=True)
class OpenErasure(Erasure):
    """An erasure under way. It spares the requests and items with higher ids than these."""

    last_request: int
    last_item: int


@dataclass(frozen=True, kw_only=True)
class ThreadByThread:
    """An `erase` rule for more rows than one transaction should take."""

    start: Callable[[Database, Erasure], None]  # all that a deleted question needs
    find: Callable[[Database, OpenErasure], set[str]]  # the threads that are left
    step: Callable[[Database, OpenErasure, str], bool]  # True while that thread has more

    def __call__(self, db: Database, erasure: Erasure) -> None:
        self.start(db, erasure)


@dataclass(frozen=True)
class Sweep:
    """An `erase` rule for the many rows of something that another rule has marked as erased."""

    remove: Callable[[Database], int]  # a small batch, and its size. It is called until that is 0

    def __call__(self, db: Database, erasure: Erasure) -> None:
        """Nothing goes with the order itself."""


def _stepwise_rules() -> list[ThreadByThread]:
    return [table.erase for table in declared_tables() if isinstance(table.erase, ThreadByThread)]


def _open_erasures(db: Database) -> list[OpenErasure]:
    return [decode(OpenErasure, body) for body in db.column("select body from erasures")]


def catch_up(db: Database, place: ThreadRef) -> None:
    """Carry out the open erasures in a locked thread now, before the model is sent it."""
    for erasure in _open_erasures(db):
        _erase_thread(db, erasure, str(place))


def _erase_thread(db: Database, erasure: OpenErasure, place: str) -> None:
    for rule in _stepwise_rules():
        while rule.step(db, erasure, place):
            pass


class Eraser(Repository):
    async def erase(self, order: Request, scope: Scope, *, by_admin: bool) -> bool:
        """Carry out an order, once. True means that an affected thread still has a turn at work."""
        if not (erasure := await self.start(order, scope, by_admin=by_admin)):
            return False
        threads = await self._finish(erasure)
        return not threads.isdisjoint(await self.db.read(partial(self.db.column, _AT_WORK)))

    async def resume(self) -> None:
        """Finish the erasures that a crash or an outage cut short."""
        for erasure in await self.db.read(partial(_open_erasures, self.db)):
            await self._finish(erasure)
            await self.db.scrub()
        await self.sweep()

    async def sweep(self) -> None:
        def remove(rule: Sweep) -> int:
            if count := rule.remove(self.db):
                self.db.request_scrub()
            return count

        for table in declared_tables():
            while isinstance(table.erase, Sweep):
                if not await self.db.run(partial(remove, table.erase), []):
                    break

    @transaction
    def start(self, order: Request, scope: Scope, *, by_admin: bool) -> OpenErasure | None:
        """Put an order into effect, and return what is left to do. None if it is finished."""
        db, thread = self.db, scope.place or ThreadRef("")
        entry = Entry(
            kind="forget",
            user_id=order.user,
            channel=thread.channel,
            thread=thread.thread,
            arguments=encode(scope),
        )
        if not add_entry(db, order.key, entry):
            return next((each for each in _open_erasures(db) if each.order == order.key), None)
        last = [db.defer(f"select max(id) from {table}") for table in ("requests", "items")]
        erasure = OpenErasure(
            user=scope.user,
            place=scope.place,
            order=order.key,
            by_admin=by_admin,
            last_request=last[0].value() or 0,
            last_item=last[1].value() or 0,
        )
        self._apply(erasure)
        # A turn at work is erased now, or it could store again what has just been deleted.
        covered, values = erasure.where(user="user_id", thread="place")
        for place in db.column(f"{_AT_WORK} and {covered}", *values):
            erasure.threads.add(place)
            _erase_thread(db, erasure, place)
        db.defer_insert("erasures", key=order.key, body=encode(erasure))
        return erasure

    async def _finish(self, erasure: OpenErasure) -> set[str]:
        db, threads = self.db, set(erasure.threads)
        for rule in _stepwise_rules():
            threads |= await db.read(partial(rule.find, db, erasure))
            for place in sorted(threads):
                while await db.run(partial(rule.step, db, erasure, place), [place]):
                    pass
        await self.sweep()
        await blank_in_batches(db, erasure, erasure.last_request)
        await db.run(partial(db.defer, "delete from erasures where key = ?", erasure.order), [])
        return threads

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
) -> str:
    """Erase what the scope covers, and return sentences that say how far that got.

    If there is no model, a background task does the deletions at xAI.
    """
    at_work = await Eraser(db).erase(order, scope, by_admin=by_admin)
    scrubbed = await db.scrub()
    if model:
        await delete_pending_responses(db, model)
    left = await db.read(lambda: db.value("select count(*) from responses where condemned = 1"))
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
        await db.run(lambda: db.execute("delete from responses where id = ?", response_id), [])
        return True

    page = "select id from responses where condemned = 1 and id > ? order by id limit ?"
    last = ""
    while batch := await db.read(partial(db.column, page, last, DELETIONS_AT_ONCE)):
        if not any(await asyncio.gather(*map(delete, batch))):
            return  # an outage: the rest would fail too
        last = batch[-1]
