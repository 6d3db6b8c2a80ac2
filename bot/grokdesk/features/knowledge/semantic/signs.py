"""Each vector's signs, packed by blocks of entry ids so that a million load and scan quickly.

Call these in a transaction that holds the index's lock.
"""

import hashlib
import struct
import zlib
from collections.abc import Collection, Sequence
from itertools import groupby

from grokdesk.db.database import Database, marks
from grokdesk.records import Json

BLOCK_SIZE = 4096
# What precedes each entry's signs: its id within the block, its scope, its author and its time.
HEADER = struct.Struct("<4I")
MAX_SECONDS = 2**32 - 1


def user_code(user: str) -> int:
    return zlib.crc32(user.encode(errors="replace"))


def add_signs(db: Database, entries: Sequence[Json]) -> None:
    """Append the `signs` of entries, which are in the order of their ids."""
    for block, group in groupby(entries, lambda entry: entry["id"] // BLOCK_SIZE):
        records = [_record(entry) for entry in group]
        old = db.value("select records from knowledge_signs where block = ?", block) or b""
        _write(db, block, len(records[0]), b"".join([old, *records]))


def remove_vectors(db: Database, ids: Collection[int]) -> None:
    """Delete all that was derived from these entries."""
    if not db.execute(f"delete from knowledge_vectors where entry in ({marks(ids)})", *ids):
        return
    for block, group in groupby(sorted(ids), lambda id: id // BLOCK_SIZE):
        gone = {id % BLOCK_SIZE for id in group}
        for row in db.rows("select width, records from knowledge_signs where block = ?", block):
            width, old = row["width"], row["records"]
            starts = range(0, len(old), width)
            kept = (old[i : i + width] for i in starts if HEADER.unpack_from(old, i)[0] not in gone)
            _write(db, block, width, b"".join(kept))


def _record(entry: Json) -> bytes:
    at = min(max(int(entry["at"]), 0), MAX_SECONDS)
    header = HEADER.pack(entry["id"] % BLOCK_SIZE, entry["scope"], user_code(entry["user_id"]), at)
    return header + bytes(entry["signs"])


def _write(db: Database, block: int, width: int, records: bytes) -> None:
    db.defer("delete from knowledge_signs where block = ?", block)
    if records:
        digest = hashlib.sha256(records).hexdigest()
        db.defer_insert("knowledge_signs", block=block, digest=digest, width=width, records=records)
