"""What the bot meant to put in the chat, written first so that it is never put there twice."""

import time
from dataclasses import dataclass

from grokdesk.db.database import Repository, transaction
from grokdesk.records import ThreadRef


@dataclass(frozen=True)
class Post:
    key: str
    owner: str
    place: ThreadRef
    streamed: bool
    ts: str  # the chat's own id for it, once known
    complete: bool
    created_at: float


class Posts(Repository):
    @transaction
    def begin(
        self, key: str, owner: str, place: ThreadRef, *, streamed: bool = False
    ) -> Post | None:
        """Record an intent. If there already is one, return it."""
        is_new = self.db.insert(
            "posts",
            key=key,
            owner=owner,
            place=str(place),
            streamed=int(streamed),
            created_at=time.time(),
        )
        return None if is_new else self._where("key = ?", key)[0]

    @transaction
    def record(self, key: str, ts: str, *, complete: bool = True) -> None:
        self.db.execute(
            "update posts set ts = ?, complete = ? where key = ?", ts, int(complete), key
        )
        self.db.execute(
            """insert into marked select ts from posts where key = ? and (
                   exists (select 1 from marked where marked.id = posts.owner)
                   or (select private from threads where threads.place = posts.place) = 1
               ) on conflict do nothing""",
            key,
        )

    @transaction
    def drop(self, key: str) -> None:
        self.db.execute("delete from posts where key = ?", key)

    @transaction
    def of(self, owner: str) -> list[Post]:
        return self._where("owner = ?", owner)

    @transaction
    def known(self, place: ThreadRef) -> set[str]:
        return set(self.db.column("select ts from posts where place = ?", str(place)))

    def _where(self, condition: str, value: str) -> list[Post]:
        return [
            Post(
                row["key"],
                row["owner"],
                ThreadRef.parse(row["place"]),
                bool(row["streamed"]),
                row["ts"],
                bool(row["complete"]),
                row["created_at"],
            )
            for row in self.db.rows(f"select * from posts where {condition} order by id", value)
        ]
