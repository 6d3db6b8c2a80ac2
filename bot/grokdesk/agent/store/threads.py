"""A thread's own row: its chain, its summary and its private mark."""

import time
import uuid
from dataclasses import replace

from grokdesk.db.database import Database, decode, encode
from grokdesk.records import Item, ThreadRef


def touch_thread(db: Database, place: ThreadRef, *, private: bool, source: str = "") -> None:
    db.execute(
        """insert into threads (place, updated_at, private, only_source) values (?, ?, ?, ?)
           on conflict (place) do update set updated_at = excluded.updated_at,
               private = threads.private | excluded.private,
               only_source = case
                   when excluded.private = 0 then threads.only_source
                   when threads.private = 0 or threads.only_source = excluded.only_source
                       then excluded.only_source
                   else '' end""",
        str(place),
        time.time(),
        int(private),
        source,
    )


def drop_chain(db: Database, place: str, first_erased: int = 0) -> None:
    """After an erasure, drop all that may still hold the words.

    That is the chain, the responses at the provider (each holds all those before it), the traces
    in the file, and the summary unless it ends before the erased items.
    """
    db.execute("update responses set condemned = 1 where place = ?", place)
    db.insert("unscrubbed", key=uuid.uuid4().hex)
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
