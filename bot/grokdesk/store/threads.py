"""A thread's own row: its chain and its private mark."""

import time

from grokdesk.records import Place
from grokdesk.store.database import Database


def touch_thread(db: Database, place: Place, *, private: bool) -> None:
    now = time.time()
    db.insert("threads", place=str(place), updated_at=now)
    db.execute(
        "update threads set updated_at = ?, private = private | ? where place = ?",
        now,
        int(private),
        str(place),
    )


def drop_chain(db: Database, place: str) -> None:
    db.execute(
        "update threads set response_id = '', erasures = erasures + 1 where place = ?", place
    )
