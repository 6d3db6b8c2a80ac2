"""Ranks the entries that a query may see by BM25, and makes hits of the best."""

import math

import numpy as np
from numpy.typing import NDArray

from grokdesk.db.database import Database
from grokdesk.features.knowledge.index import postings
from grokdesk.features.knowledge.index.analysis import query_terms
from grokdesk.features.knowledge.index.entries import NAMED, as_hit, last_id
from grokdesk.features.knowledge.records import Hit, Query
from grokdesk.records import Json

K1, B = 1.2, 0.6
CANDIDATES = 100

Numbers = NDArray[np.int64]


def visible_scopes(db: Database, query: Query) -> list[Json]:
    """The rows of `knowledge_scopes` that a query may search."""

    def is_visible(scope: Json) -> bool:
        allowed = query.channels if scope["channel"] else query.sources
        return allowed is None or (scope["channel"] or scope["source"]) in allowed

    return list(filter(is_visible, db.rows("select * from knowledge_scopes where entries > 0")))


def rank(db: Database, query: Query, oldest: float) -> list[Hit]:
    scopes, last = visible_scopes(db, query), last_id(db)
    if not scopes:
        return []
    total = sum(s["entries"] for s in scopes)
    scores = np.zeros(last + 1, np.float32)
    for term, weight in query_terms(query.text).items():
        ids, fields = _read(db, term, last)
        keep = np.isin(fields & postings.MAX_SCOPE, [s["number"] for s in scopes])
        scores[ids[keep]] += weight * math.log(1 + total / (1 + keep.sum()))
    best = [int(i) for i in np.argsort(-scores)[:CANDIDATES] if scores[i] > 0]
    rows = db.rows(f"select * from {NAMED} where id in ({postings.marks(best)})", *best)
    hits = {}
    for row in sorted(rows, key=lambda row: -scores[row["id"]]):
        if query.users is not None and row["user_id"] not in query.users:
            continue
        if (query.since or 0) <= row["at"] < (query.until or math.inf):
            hit = as_hit(row, float(scores[row["id"]]))
            hits.setdefault(hit.id, hit)
    return list(hits.values())[: query.limit]


def _read(db: Database, term: str, last: int) -> tuple[Numbers, Numbers]:
    """The ids of the entries that have a term, and the rest of each posting."""
    rows = postings.read(db, term, last)
    packed = np.frombuffer(b"".join(row["postings"] for row in rows), np.int64)
    starts = np.array([row["block"] * postings.BLOCK_SIZE for row in rows], np.int64)
    ids = np.repeat(starts, [len(row["postings"]) // 8 for row in rows] or 0)
    return ids + (packed >> postings.ID_SHIFT & postings.BLOCK_SIZE - 1), packed
