"""Makes entries' vectors, and finds those whose signs are most like a query's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grokdesk.db.database import Database
from grokdesk.features.knowledge.records import Query
from grokdesk.features.knowledge.semantic.signs import BLOCK_SIZE, HEADER, user_code
from grokdesk.features.knowledge.semantic.worker import Profile, Vectors, Worker
from grokdesk.records import Json

CHARACTERS_AT_ONCE = 2000  # a query waits for at most this much to be embedded


async def with_vectors(worker: Worker, profile: Profile, entries: Sequence[Json]) -> list[Json]:
    vectors = np.concatenate([await worker.embed(texts) for texts in _batches(entries)])
    return packed(entries, vectors, profile)


def packed(entries: Sequence[Json], vectors: Vectors, profile: Profile) -> list[Json]:
    """Give each entry its `vector` as int8, and its `signs`."""
    rounded = np.rint(vectors * 127 / np.abs(vectors).max(axis=1, keepdims=True)).astype(np.int8)
    return [
        entry | {"vector": vector.tobytes(), "signs": signs.tobytes()}
        for entry, vector, signs in zip(entries, rounded, _signs(vectors, profile), strict=True)
    ]


def unpack(stored: Sequence[bytes]) -> Vectors:
    """Turn stored vectors back into unit vectors."""
    vectors = np.frombuffer(b"".join(stored), np.int8).reshape(len(stored), -1).astype(np.float32)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def entry_text(entry: Json) -> str:
    if entry["author"] and entry["body"]:
        return f"{entry['author']}: {entry['body']}"
    return "\n".join(filter(None, (entry["title"], entry["heading"], entry["body"])))


def _batches(entries: Sequence[Json]) -> Iterator[list[str]]:
    batch: list[str] = []
    for text in map(entry_text, entries):
        if batch and sum(map(len, batch)) + len(text) > CHARACTERS_AT_ONCE:
            yield batch
            batch = []
        batch.append(text)
    yield batch


def _signs(vectors: Vectors, profile: Profile) -> NDArray[np.uint64]:
    bits = np.packbits(vectors > profile.centre, axis=1)
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64)


@dataclass(frozen=True)
class _Block:
    digest: str
    headers: NDArray[np.uint32]  # a row for each field, and a column for each entry
    signs: NDArray[np.uint64]  # a row for each 64 dimensions


class SignCache:
    """A copy in memory of `knowledge_signs`. Each use first brings it level with the database."""

    def __init__(self) -> None:
        self._blocks: dict[int, _Block] = {}

    def __len__(self) -> int:
        return sum(block.signs.shape[1] for block in self._blocks.values())

    def refresh(self, db: Database) -> dict[int, _Block]:
        """Read the blocks that changed. The result matches the caller's snapshot."""
        known, blocks = self._blocks, {}
        for row in db.rows("select block, digest from knowledge_signs order by block"):
            number, block = row["block"], known.get(row["block"])
            blocks[number] = block if block and block.digest == row["digest"] else _load(db, number)
        self._blocks = blocks  # replaced whole, since several threads read
        return blocks

    def nearest(
        self,
        db: Database,
        vector: Vectors,
        profile: Profile,
        query: Query,
        earliest: dict[int, float],
        limit: int,
    ) -> list[int]:
        """Entries' ids. Only the scopes in `earliest` are searched, each from its time onwards."""
        wanted = _signs(vector[None], profile).T
        users = None if query.users is None else [user_code(user) for user in query.users]
        # One place past the last scope stands for all higher numbers.
        starts = np.full(max(earliest, default=0) + 2, np.inf)
        starts[list(earliest)] = np.floor(list(earliest.values()))
        ids, distances = [np.empty(0, np.int64)], [np.empty(0, np.uint16)]
        for number, block in self.refresh(db).items():
            offsets, scopes, authors, times = block.headers
            keep = times >= starts.take(scopes, mode="clip")
            if query.until is not None:
                keep &= times < query.until
            if users is not None:
                keep &= np.isin(authors, users)
            if len(kept := np.flatnonzero(keep)):
                ids.append(offsets[kept].astype(np.int64) + number * BLOCK_SIZE)
                distances.append(np.bitwise_count(block.signs ^ wanted).sum(0, np.uint16)[kept])
        best = np.argsort(np.concatenate(distances), kind="stable")[:limit]  # a radix sort
        return list(np.concatenate(ids)[best].tolist())


def _load(db: Database, block: int) -> _Block:
    [row] = db.rows("select * from knowledge_signs where block = ?", block)
    records = np.frombuffer(row["records"], np.uint8).reshape(-1, row["width"])
    headers, signs = records[:, : HEADER.size], records[:, HEADER.size :]
    return _Block(row["digest"], headers.view("<u4").T.copy(), signs.view(np.uint64).T.copy())
