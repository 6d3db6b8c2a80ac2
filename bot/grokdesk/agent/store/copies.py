"""Copies of Slack messages in other transcripts, so that erasing a message reaches them too."""

from collections.abc import Iterable
from dataclasses import replace

from grokdesk.agent.store.threads import drop_chain
from grokdesk.db.database import Database, decode, encode
from grokdesk.records import Call, Item, ThreadRef

ERASED_RESULT = "[This result held a message that has since been changed or erased. Read it again.]"
_ERASED = "erased"


def record_copies(db: Database, holder: str, place: ThreadRef, sources: Iterable[str]) -> None:
    """Note what a transcript item (by its key) or a call's result (by its id) holds."""
    for source in sources:
        db.insert("copies", source=source, holder=holder, place=str(place))


def erase_copies(db: Database, source: str) -> set[str]:
    """Erase whatever holds a source, and return the threads that it was in."""
    rows = db.rows("select holder, place from copies where source = ?", source)
    for holder, place in ((row["holder"], row["place"]) for row in rows):
        db.execute("delete from items where key = ?", holder)
        db.execute("delete from copies where holder = ?", holder)
        for body in db.column("select body from calls where id = ?", holder):
            _erase_result(db, decode(Call, body))
        drop_chain(db, place)
    return {row["place"] for row in rows}


def is_result_erased(db: Database, call: Call) -> bool:
    return bool(db.value("select 1 from copies where source = ? and holder = ?", _ERASED, call.id))


def _erase_result(db: Database, call: Call) -> None:
    record_copies(db, call.id, call.place, [_ERASED])  # it may still be running
    body = encode(replace(call, result=ERASED_RESULT))
    db.execute("update calls set body = ? where id = ?", body, call.id)
    for key in (f"{call.id}:tool", f"{call.id}:note"):
        for told in db.column("select body from items where key = ?", key):
            body = encode(replace(decode(Item, told), text=ERASED_RESULT))
            db.execute("update items set body = ? where key = ?", body, key)
