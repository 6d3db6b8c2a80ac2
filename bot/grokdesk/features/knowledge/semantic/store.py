"""The stored vectors: which model made them, and how far they reach."""

from dataclasses import dataclass

from grokdesk.db.database import Database, Repository, insert_rows, read_only, transaction_on
from grokdesk.features.knowledge.index.entries import LOCK
from grokdesk.features.knowledge.semantic.signs import add_signs
from grokdesk.records import Json

DELETIONS_AT_ONCE = 2000


@dataclass(frozen=True)
class State:
    model: str = ""  # as the manifest names it
    fingerprint: str = ""  # empty while there are no usable vectors
    filled_to: int = 0  # every entry up to this id has a vector. An edit makes a new entry
    failed_model: str = ""
    problem: str = ""  # why `failed_model` could not be used


def read_state(db: Database) -> State:
    rows = db.rows("select * from knowledge_embedding")
    return State(**rows[0]) if rows else State()


class VectorStore(Repository):
    @read_only
    def state(self) -> State:
        return read_state(self.db)

    @read_only
    def progress(self) -> tuple[int, int]:
        """How many entries have a vector, and how many there are."""
        done = self.db.value("select sum(length(records) / width) from knowledge_signs")
        sql = "select count(*) from knowledge_entries where id > ?"
        return int(done or 0), int(done or 0) + self.db.value(sql, read_state(self.db).filled_to)

    @read_only
    def pending(self, limit: int) -> tuple[State, list[Json]]:
        """The next entries that need a vector."""
        state = read_state(self.db)
        sql = """select id, scope, user_id, author, title, heading, body, at
            from knowledge_entries where id > ? order by id limit ?"""
        return state, self.db.rows(sql, state.filled_to, limit)

    @transaction_on(LOCK)
    def add(self, began: State, entries: list[Json]) -> None:
        """Store the `vector` and `signs` of what `pending` gave, less any deleted since."""
        state, last = read_state(self.db), entries[-1]["id"]
        if (state.fingerprint, state.filled_to) != (began.fingerprint, began.filled_to):
            return
        sql = "select id from knowledge_entries where id > ? and id <= ? and body <> ''"
        alive = set(self.db.column(sql, state.filled_to, last))
        kept = [entry for entry in entries if entry["id"] in alive]
        insert_rows(self.db, "knowledge_vectors", [(each["id"], each["vector"]) for each in kept])
        add_signs(self.db, kept)
        self._update(filled_to=last)

    @transaction_on(LOCK)
    def note_problem(self, model: str, problem: str) -> None:
        self._update(failed_model=model, problem=problem)

    async def switch_to(self, model: str, fingerprint: str) -> None:
        """Delete any other model's vectors, in short steps. Empty values mean no model."""
        while not await self._switch(model, fingerprint):
            pass

    @transaction_on(LOCK)
    def _switch(self, model: str, fingerprint: str) -> bool:
        if not fingerprint or read_state(self.db).fingerprint != fingerprint:
            self._update(fingerprint="", filled_to=0)
            for table, key, limit in (
                ("knowledge_signs", "block", 4),
                ("knowledge_vectors", "entry", DELETIONS_AT_ONCE),
            ):
                batch = f"select {key} from {table} limit {limit}"
                if self.db.execute(f"delete from {table} where {key} in ({batch})"):
                    self.db.request_scrub()
                    return False
        self._update(model=model, fingerprint=fingerprint)
        return True

    def _update(self, **changes: object) -> None:
        row = vars(read_state(self.db)) | changes
        self.db.defer("delete from knowledge_embedding")
        self.db.defer_insert("knowledge_embedding", **row)
