"""Requests: written before they are acknowledged, and kept until they are done."""

import json
import time
from dataclasses import replace

from grokdesk.db.database import Database, Repository, decode, encode, transaction
from grokdesk.privacy.audit import Entry, add_entry
from grokdesk.records import Request


def encode_request(request: Request) -> str:
    stored = replace(request, reply_url="", is_first_attempt=False)
    return encode({"kind": request.kind, **vars(stored)})


def decode_request(body: str) -> Request:
    """One of a kind that this version lacks comes back as a plain Request, which has no handler."""
    return decode(Request.kinds.get(json.loads(body)["kind"], Request), body)


def add_request(db: Database, request: Request) -> bool:
    return db.insert(
        "requests",
        key=request.key,
        user_id=request.user,
        place=str(request.place),
        turn=request.turn,
        body=encode_request(request),
        due_at=request.due_at,
        created_at=time.time(),
    )


def finish_request(db: Database, key: str) -> None:
    # The key stays, to recognise a late copy.
    db.execute("update requests set body = null where key = ?", key)


def pending_requests(db: Database) -> list[Request]:
    bodies = db.column("select body from requests where body is not null order by id")
    return [decode_request(body) for body in bodies]


def is_forgotten(db: Database, turn: str) -> bool:
    """Work that was under way when its turn was erased must not write it back."""
    return bool(db.value("select forgotten from requests where key = ?", turn))


class Journal(Repository):
    @transaction
    def add(self, request: Request) -> bool:
        return add_request(self.db, request)

    @transaction
    def tombstone(self, request: Request) -> None:
        """Make sure that a request is never taken, if it has not been already."""
        if add_request(self.db, request):
            finish_request(self.db, request.key)

    @transaction
    def pending(self) -> list[Request]:
        return pending_requests(self.db)

    @transaction
    def age(self, request: Request) -> float:
        """The seconds since it was journaled."""
        now = time.time()
        created_at = self.db.value("select created_at from requests where key = ?", request.key)
        return now - float(created_at or now)

    @transaction
    def record_failure(self, request: Request, error: str) -> None:
        entry = Entry(
            kind="failure",
            user_id=request.user,
            channel=request.place.channel,
            thread=request.place.thread,
            action=request.kind,
            outcome=error,
        )
        add_entry(self.db, f"failure:{request.key}", entry)

    @transaction
    def finish(self, request: Request) -> None:
        finish_request(self.db, request.key)
