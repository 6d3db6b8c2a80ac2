"""The SQL that the tables of schedules and of triggers have in common."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

from grokdesk.db.database import Database, decode, encode
from grokdesk.db.schema import Erasure
from grokdesk.errors import ActionError
from grokdesk.privacy.audit import Entry, add_entry
from grokdesk.unattended.jobs import J


@dataclass(frozen=True)
class JobTable(Generic[J]):
    """The table of one kind of job. Its methods run in the caller's transaction."""

    noun: str  # the table's name is its plural
    record: type[J]
    id_prefix: str = ""  # an id is this, then the start of the id of the call that made the job

    def where(self, db: Database, condition: str, *values: object) -> list[J]:
        sql = f"select body from {self.noun}s where {condition} order by created_at, id"
        return [decode(self.record, body) for body in db.column(sql, *values)]

    def check_limit(self, db: Database, owner: str, limit: int) -> None:
        """Raise an ActionError if a person has as many as one may."""
        name = f"{self.noun}s"
        if db.value(f"select count(*) from {name} where user_id = ?", owner) >= limit:
            raise ActionError(
                f"One person can have {limit} {name}. Delete one with /grok {name} first."
            )

    def insert(self, db: Database, job: J, limit: int, **columns: str) -> None:
        self.check_limit(db, job.owner, limit)
        common = {"id": job.id, "user_id": job.owner, "body": encode(job)}
        db.insert(f"{self.noun}s", **common, **columns, created_at=time.time())

    def erase(self, delete: Callable[..., object], db: Database, erasure: Erasure) -> None:
        """Erase jobs with `delete`, which takes what `where` does, and their first threads."""
        if erasure.turn:
            ids = f"select '{self.id_prefix}' || substr(id, 1, 12) from calls where turn = ?"
            delete(db, f"id in ({ids})", erasure.turn)
        else:
            theirs, values = erasure.where(user="user_id", thread="place")
            sql = f"select place from {self.noun}s where {theirs}"
            erasure.threads.update(db.column(sql, *values))
            delete(db, theirs, *values)

    def audit(
        self, db: Database, key: str, by: str, verb: str, id: str, channel: str = "", **more: str
    ) -> bool:
        """Log an order. False means that it has already been carried out."""
        arguments = json.dumps({self.noun: id, **more})
        entry = Entry(kind=self.noun, user_id=by, channel=channel, action=verb, arguments=arguments)
        return add_entry(db, f"{self.noun}:{verb}:{key}", entry)
