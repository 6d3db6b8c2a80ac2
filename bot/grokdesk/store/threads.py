"""A thread's own row: its chain, its summary and its private mark."""

import time
from dataclasses import replace

from grokdesk.records import Item, Place
from grokdesk.store.codec import decode, encode
from grokdesk.store.database import Database


def touch_thread(db: Database, place: Place, *, private: bool) -> None:
    db.execute(
        """insert into threads (place, updated_at, private) values (?, ?, ?) on conflict (place)
           do update set updated_at = excluded.updated_at,
               private = threads.private | excluded.private""",
        str(place),
        time.time(),
        int(private),
    )


def drop_chain(db: Database, place: str, first_erased: int = 0) -> None:
    """After an erasure, drop the chain, and the summary unless it ends before the erased items."""
    db.execute(
        "update threads set summary = '', summarised = 0 where place = ? and summarised >= ?",
        place,
        first_erased,
    )
    db.execute(
        "update threads set response_id = '', erasures = erasures + 1 where place = ?", place
    )
    drop_blobs(db, place)


def drop_blobs(db: Database, place: str) -> None:
    """Where the provider stores nothing, these are the chain: they can hold anything said."""
    for row in db.rows("select id, body from items where place = ? and role = 'assistant'", place):
        if (item := decode(Item, row["body"])).blob:
            body = encode(replace(item, blob=""))
            db.execute("update items set body = ? where id = ?", body, row["id"])
