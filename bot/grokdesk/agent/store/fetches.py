"""Which actions and tools a thread's data came from, and which messages hold internal data."""

from collections.abc import Iterable
from dataclasses import dataclass

from grokdesk.agent.store.copies import record_copies
from grokdesk.db.database import Database, Repository, decode, encode, retry_on_outage, transaction
from grokdesk.records import Json, ThreadRef


@dataclass(frozen=True)
class Fetch:
    """One result in a thread."""

    key: str  # the call's id, or a tool's name
    source: str  # the action or tool
    audiences: tuple[Json, ...] = ()  # the parts of the action that had lists of their own


def record_fetch(db: Database, place: ThreadRef, fetch: Fetch) -> None:
    db.insert("fetches", place=str(place), key=fetch.key, body=encode(fetch))


def fetches_in(db: Database, place: ThreadRef) -> tuple[Fetch, ...]:
    bodies = db.column("select body from fetches where place = ? order by key", str(place))
    return tuple(decode(Fetch, body) for body in bodies)


class Provenance(Repository):
    """Records where data came from, and where the bot has put it."""

    @retry_on_outage
    @transaction
    def add_fetch(self, place: ThreadRef, fetch: Fetch) -> None:
        record_fetch(self.db, place, fetch)

    @transaction
    def add_copies(self, holder: str, place: ThreadRef, sources: Iterable[str]) -> None:
        record_copies(self.db, holder, place, sources)

    @transaction
    def pass_on_mark(self, place: ThreadRef, owner: str) -> None:
        """If this thread is marked, so is whatever will be posted or uploaded under this key."""
        if self._is_private(place):
            self.db.insert("marked", id=owner)

    @transaction
    def any_marked(self, threads: Iterable[ThreadRef], ids: Iterable[str]) -> bool:
        """Whether any of these threads, messages (by time stamp) or files holds internal data."""
        is_marked = (self.db.value("select 1 from marked where id = ?", each) for each in ids)
        return any(map(self._is_private, threads)) or any(is_marked)

    def _is_private(self, place: ThreadRef) -> bool:
        return bool(self.db.value("select private from threads where place = ?", str(place)))
