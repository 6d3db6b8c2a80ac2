"""The inverted index: for each term, the entries that have it.

A row holds one term's postings for one block of ids, as a sorted array of 64-bit numbers. New
entries touch only the last block, and a deleted one's terms go with it, which FTS5's do not.
"""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from grokdesk.db.database import Database
from grokdesk.records import Json

BLOCK_SIZE = 8192
ROWS_AT_ONCE = 500
# A posting's fields, from the highest bits: the id within its block, the term's count, the entry's
# length, and its scope.
ID_SHIFT, COUNT_SHIFT, LENGTH_SHIFT = 51, 44, 32
MAX_COUNT, MAX_LENGTH, MAX_SCOPE = 2**7 - 1, 2**12 - 1, 2**32 - 1
# The filters' terms, which no text gives. TIME's postings hold seconds in place of a scope.
TIME = "#time"


def user_term(user: str) -> str:
    return f"@{user}"


def marks(values: Sequence[object]) -> str:
    """Placeholders for an SQL list."""
    return ", ".join("?" * len(values)) or "null"


def numbers(ids: Iterable[int]) -> str:
    """An SQL list, of any length."""
    return ", ".join(map(str, ids)) or "null"


def insert_rows(db: Database, into: str, rows: Sequence[Sequence[object]], end: str = "") -> None:
    for start in range(0, len(rows), ROWS_AT_ONCE):
        batch = rows[start : start + ROWS_AT_ONCE]
        values = ", ".join([f"({marks(batch[0])})"] * len(batch))
        db.defer(f"insert into {into} values {values} {end}", *chain.from_iterable(batch))


def add(db: Database, entries: Iterable[Json]) -> None:
    """Index entries, given in the order of their ids, which are higher than any before."""
    blocks: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        block, offset = divmod(entry["id"], BLOCK_SIZE)
        lists, terms = blocks[block], entry["terms"].split()
        base = offset << ID_SHIFT | min(len(terms), MAX_LENGTH) << LENGTH_SHIFT | entry["scope"]
        for term, count in Counter(terms).items():
            lists[term].append(base | (count if count < MAX_COUNT else MAX_COUNT) << COUNT_SHIFT)
        lists[user_term(entry["user_id"])].append(base)
        lists[TIME].append(offset << ID_SHIFT | min(max(int(entry["at"]), 0), MAX_SCOPE))
    rows = [
        (block, term, array("Q", lists[term]).tobytes())
        for block, lists in blocks.items()
        for term in sorted(lists)
    ]
    blob = "bytea" if db.is_shared else "blob"
    append = f"""on conflict (block, term) do update
        set postings = cast(knowledge_postings.postings || excluded.postings as {blob})"""
    insert_rows(db, "knowledge_postings", rows, append)


def remove(db: Database, entries: Iterable[Json]) -> None:
    gone: dict[tuple[int, str], list[int]] = defaultdict(list)
    for entry in entries:
        block, offset = divmod(entry["id"], BLOCK_SIZE)
        for term in {*entry["terms"].split(), user_term(entry["user_id"]), TIME}:
            gone[block, term].append(offset)
    row = "where block = ? and term = ?"
    stored = {key: db.defer(f"select postings from knowledge_postings {row}", *key) for key in gone}
    for key, offsets in gone.items():
        postings = array("Q", stored[key].value())
        for offset in offsets:
            del postings[bisect_left(postings, offset << ID_SHIFT)]
        if postings:
            db.defer(f"update knowledge_postings set postings = ? {row}", postings.tobytes(), *key)
        else:
            db.defer(f"delete from knowledge_postings {row}", *key)


def read(db: Database, term: str, last_id: int) -> list[Json]:
    """A term's rows, each with `block` and `postings`."""
    blocks = numbers(range(last_id // BLOCK_SIZE + 1))
    sql = f"select block, postings from knowledge_postings where block in ({blocks}) and term = ?"
    return db.rows(f"{sql} order by block", term)
