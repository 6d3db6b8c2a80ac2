"""The inverted index: for each term, the entries that have it.

A row holds one term's postings for one block of ids, as a sorted array of 64-bit numbers. New
entries touch only the last block, and a deleted one's terms go with it.

FTS5 would serve only SQLite, and keeps deleted words until `optimize` rewrites the whole index. On
SQLite 3.40, some 1,300 of those leave it unreadable.
"""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from grokdesk.db.database import Database, insert_rows
from grokdesk.records import Json

BLOCK_SIZE = 8192
# A posting, from the highest bits: the id within its block (16), the term's count (4) and the
# entry's length (12), which together are its shape, and the entry's scope (32).
ID_SHIFT, COUNT_SHIFT, LENGTH_SHIFT = 48, 44, 32
MAX_COUNT, MAX_LENGTH, MAX_SECONDS = 2**4 - 1, 2**12 - 1, 2**32 - 1
# The filters' terms are none that a text gives. TIME's postings hold seconds in place of a scope,
# and have no gaps: a deleted entry's holds 0.
TIME = "#time"


class Block(NamedTuple):
    """A row's postings, field by field."""

    start: int  # the id of offset 0
    offsets: Sequence[int]
    shapes: Sequence[int]
    scopes: Sequence[int]


def count_and_length(shape: int) -> tuple[int, int]:
    return divmod(shape, MAX_LENGTH + 1)


def user_term(user: str) -> str:
    return f"@{user}"


def numbers(ids: Iterable[int]) -> str:
    """An SQL list, of any length."""
    return ", ".join(map(str, ids)) or "null"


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
        lists[TIME].append(offset << ID_SHIFT | min(max(int(entry["at"]), 1), MAX_SECONDS))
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
        is_time = key[1] == TIME
        for posting in (offset << ID_SHIFT for offset in offsets):
            at = bisect_left(postings, posting)
            postings[at : at + 1] = array("Q", [posting] if is_time else [])
        if any(each & MAX_SECONDS for each in postings):
            db.defer(f"update knowledge_postings set postings = ? {row}", postings.tobytes(), *key)
        else:
            db.defer(f"delete from knowledge_postings {row}", *key)


def read(db: Database, term: str, last_id: int) -> list[Block]:
    blocks = numbers(range(last_id // BLOCK_SIZE + 1))
    sql = f"select block, postings from knowledge_postings where block in ({blocks}) and term = ?"
    return [_unpack(**row) for row in db.rows(f"{sql} order by block", term)]


def _unpack(block: int, postings: bytes) -> Block:
    # Views of the little-endian bytes, which are several times quicker than shifts.
    shorts, words = memoryview(postings).cast("H"), memoryview(postings).cast("I")
    return Block(block * BLOCK_SIZE, shorts[3::4], shorts[2::4], words[::2])
