"""Adds and deletes entries, which are messages and passages, together with all that follows them.

Call what writes in a transaction that holds LOCK.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from grokdesk.db.database import Database, insert_rows, marks
from grokdesk.features.knowledge.index import postings
from grokdesk.features.knowledge.records import Document, Hit, Message, Passage
from grokdesk.features.knowledge.semantic.signs import remove_vectors
from grokdesk.records import Json
from grokdesk.terms import terms

LOCK = "knowledge"
DELETIONS_AT_ONCE = 50
# Entries, with the names of their channels and sources.
NAMED = "knowledge_entries join knowledge_scopes on number = scope"
IN_CHANNEL = "scope = (select number from knowledge_scopes where channel = ? and source = '')"
IN_SOURCE = "scope = (select number from knowledge_scopes where channel = '' and source = ?)"


def storable(text: str) -> str:
    """No database holds half a surrogate pair, which JSON and file names can spell."""
    return text.encode(errors="replace").decode()


def message_entries(messages: Sequence[Message], seen_at: float) -> dict[Message, Json]:
    return {message: _message_entry(message, seen_at) for message in messages}


def _message_entry(message: Message, seen_at: float) -> Json:
    return {
        "item": message.ts,
        "thread": "" if message.thread == message.ts else message.thread,
        "user_id": message.user,
        "author": storable(message.author),
        "title": "",
        "heading": "",
        "body": storable(message.text),
        "terms": " ".join(terms(f"{message.author} {message.text}")) if message.text else "",
        "at": float(message.ts),
        "edited_at": float(message.edited_at),
        "confirmed_at": float(seen_at),
    }


def document_entries(file: Document, passages: Sequence[Passage]) -> tuple[Document, list[Json]]:
    """The file as it can be stored, and an entry for each passage."""
    path, title, problem = map(storable, (file.path, file.title, file.problem))
    rows = [_passage_entry(path, title, file.modified, passage) for passage in passages]
    return replace(file, path=path, title=title, problem=problem), rows


def _passage_entry(path: str, title: str, modified: float, passage: Passage) -> Json:
    return {
        "item": path,
        "thread": "",
        "user_id": "",
        "author": "",
        "title": storable(title),
        "heading": storable(passage.heading),
        "body": storable(passage.text),
        "terms": " ".join(terms(f"{title} {passage.heading} {passage.text}")),
        "at": float(modified),
        "edited_at": 0.0,
        "confirmed_at": 0.0,
    }


def as_hit(row: Json, score: float = 0) -> Hit:
    """Make a hit of a row of NAMED."""
    channel, source, item = row["channel"], row["source"], row["item"]
    return Hit(
        id=f"{channel}:{item}" if channel else f"{source}/{item}",
        text=row["body"],
        score=score,
        channel=channel,
        ts=item if channel else "",
        thread=row["thread"],
        user=row["user_id"],
        author=row["author"],
        source=source,
        path="" if channel else item,
        title=row["title"],
        heading=row["heading"],
        at=row["at"],
        confirmed_at=row["confirmed_at"],
        entry=row["id"],
    )


def scope_number(db: Database, *, channel: str = "", source: str = "") -> int:
    """The number of a channel or a source, which is added if it is new."""
    sql = "select number from knowledge_scopes where channel = ? and source = ?"
    if not (number := db.value(sql, channel, source)):
        db.defer_insert("knowledge_scopes", channel=channel, source=source)
        number = db.value(sql, channel, source)
    return int(number)


def last_id(db: Database) -> int:
    return db.value("select value from knowledge_counters where name = 'entry'") or 0


def add_entries(db: Database, entries: Sequence[Json]) -> None:
    """Store what `message_entries` or `document_entries` made, each with its `scope` added."""
    if not entries:
        return
    rows = [entry | {"id": id} for id, entry in enumerate(entries, last_id(db) + 1)]
    count = """insert into knowledge_counters values ('entry', ?)
        on conflict (name) do update set value = excluded.value"""
    db.defer(count, rows[-1]["id"])
    into = f"knowledge_entries ({', '.join(rows[0])})"
    insert_rows(db, into, [list(row.values()) for row in rows])
    postings.add(db, rows)
    _resize(db, rows, 1)


def delete_entries(
    db: Database, where: str, *values: object, limit: int = DELETIONS_AT_ONCE
) -> int:
    """Delete a batch of the entries that meet a condition, and count them."""
    sql = f"select id, scope, user_id, terms from knowledge_entries where {where} limit {limit}"
    if rows := db.rows(sql, *values):
        ids = [row["id"] for row in rows]
        db.defer(f"delete from knowledge_entries where id in ({marks(ids)})", *ids)
        postings.remove(db, rows)
        remove_vectors(db, ids)
        _resize(db, rows, -1)
        db.request_scrub()
    return len(rows)


def _resize(db: Database, rows: Sequence[Json], sign: int) -> None:
    lengths: dict[int, list[int]] = defaultdict(list)
    for row in rows:
        lengths[row["scope"]].append(row["terms"].count(" ") + 1)
    sql = "update knowledge_scopes set entries = entries + ?, words = words + ? where number = ?"
    for scope, each in lengths.items():
        db.defer(sql, sign * len(each), sign * sum(each), scope)
