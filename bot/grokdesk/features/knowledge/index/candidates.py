"""Picks the entries that are worth scoring, from the postings that a query's rights let it read.

The work is bounded: rare terms go first, and common ones only add to what those have found.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import compress

from grokdesk.db.database import Database
from grokdesk.features.knowledge.index import postings
from grokdesk.features.knowledge.index.entries import last_id
from grokdesk.features.knowledge.records import Query
from grokdesk.records import Json

K1, B = 1.2, 0.6  # of BM25
MAX_SCORED = 40_000  # postings, after which no new entry is taken up
MAX_SCANNED = 400_000  # postings, wanted or not, after which no new term is
SAMPLE = 10_000  # postings that tell how common a term is


def saturated(count: float) -> float:
    return count * (K1 + 1) / (count + K1)


class Reach:
    """The channels, or the sources, that a query may search."""

    def __init__(self, scopes: Sequence[Json]) -> None:
        self.numbers = {scope["number"] for scope in scopes}
        self.entries: int = sum(scope["entries"] for scope in scopes)
        self._mean_length: float = sum(scope["words"] for scope in scopes) / max(self.entries, 1)

    def damping(self, length: int) -> float:
        """What an entry's counts are multiplied by, for its length."""
        return 1 / (1 - B + B * length / self._mean_length)


class Candidates:
    """One query's postings. Entries that it may not see do not even affect a term's rarity."""

    def __init__(self, db: Database, query: Query, terms: Sequence[str]) -> None:
        self._db, self._last_id = db, last_id(db)
        self._blocks = {term: postings.read(db, term, self._last_id) for term in terms}
        self._passes = self._filter(query)

    def passes_filters(self, id: int) -> bool:
        return self._passes is None or bool(self._passes[id])

    def rarity(self, term: str, reach: Reach) -> float:
        blocks = self._blocks[term]
        step = sum(len(block.scopes) for block in blocks) // SAMPLE + 1
        sampled = sum(sum(map(reach.numbers.__contains__, b.scopes[::step])) for b in blocks)
        count = min(sampled * step, reach.entries)
        return math.log(1 + (reach.entries - count + 0.5) / (count + 0.5))

    def best(self, weights: Mapping[str, float], reach: Reach, count: int) -> list[int]:
        """The ids with the highest rough scores. Of equals, those that were added last."""

        @cache
        def strength(shape: int) -> float:
            repeats, length = postings.count_and_length(shape)
            return saturated(repeats * reach.damping(length))

        if not reach.numbers:
            return []
        found: dict[int, dict[int, float]] = defaultdict(dict)  # by block, then offset
        scored, scanned, passes = 0, 0, self._passes
        for term, weight in sorted(weights.items(), key=lambda each: -each[1]):
            for start, offsets, shapes, scopes in reversed(self._blocks[term]):
                scores = found[start]
                if scored < MAX_SCORED:
                    is_wanted = map(reach.numbers.__contains__, scopes)
                elif scores:
                    is_wanted = map(scores.__contains__, offsets)
                else:
                    continue
                for offset, shape in compress(zip(offsets, shapes, strict=True), is_wanted):
                    if passes is None or passes[start + offset]:
                        scores[offset] = scores.get(offset, 0) + weight * strength(shape)
                        scored += 1
                scanned += len(scopes)
            if scanned > MAX_SCANNED:
                break
        pairs = ((s, start + offset) for start, each in found.items() for offset, s in each.items())
        return [id for _, id in heapq.nlargest(count, pairs)]

    def _filter(self, query: Query) -> bytearray | None:
        """For each id, whether it is by the query's people and in its period. None means all."""
        in_period = None
        if query.since is not None or query.until is not None:
            # To the second: `make_hits` is exact.
            since = int(min(max(query.since or 0, 0), postings.MAX_SECONDS))
            until = postings.MAX_SECONDS + 1 if query.until is None else math.ceil(query.until)
            in_period = bytearray(self._last_id + 1)
            for start, offsets, _, times in postings.read(self._db, postings.TIME, self._last_id):
                first = start + offsets[0]
                in_period[first : first + len(times)] = [since <= at < until for at in times]
        if query.users is None:
            return in_period
        passes = bytearray(self._last_id + 1)
        for user in filter(None, query.users):
            for block in postings.read(self._db, postings.user_term(user), self._last_id):
                for id in (block.start + offset for offset in block.offsets):
                    passes[id] = in_period is None or in_period[id]
        return passes
