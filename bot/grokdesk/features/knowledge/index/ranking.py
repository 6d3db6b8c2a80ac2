"""Ranks the entries that a query may see, by BM25.

Candidates are scored by their own words. The best messages then share theirs with the messages
around them, since an answer seldom repeats its question.
"""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from grokdesk.db.database import Database
from grokdesk.features.knowledge.index import conversations
from grokdesk.features.knowledge.index.candidates import Candidates, Reach, saturated
from grokdesk.features.knowledge.index.hits import make_hits, visible_scopes
from grokdesk.features.knowledge.index.postings import numbers
from grokdesk.features.knowledge.records import Hit, Query
from grokdesk.terms import QueryTerm, phrases, query_terms

MESSAGES = 200  # candidates
PASSAGES_PER_HIT = 10  # candidates too, since one file may have many of the best
SEEDS = 50  # messages that share their words
PHRASE_WEIGHT = 0.3  # of two of the query's words side by side, as a share of the commoner one's

Counts = dict[str, float]  # of the query's terms in an entry, adjusted for its length


def rank(db: Database, query: Query, oldest: float) -> list[Hit]:
    """The best hits first. Messages from before `oldest` are left out."""
    if query.limit < 1 or not (scopes := visible_scopes(db, query)):
        return []
    wanted = query_terms(query.text)
    candidates, everything = Candidates(db, query, [each.term for each in wanted]), Reach(scopes)
    weights = {each.term: each.weight * candidates.rarity(each.term, everything) for each in wanted}
    # Apart, since a passage is not long for being longer than a message.
    sources = Reach([scope for scope in scopes if scope["source"]])
    channels = Reach([scope for scope in scopes if scope["channel"]])
    passages = candidates.best(weights, sources, query.limit * PASSAGES_PER_HIT)
    messages = candidates.best(weights, channels, max(MESSAGES, query.limit))
    scores = _Scorer(db, wanted, weights, sources).alone(passages)
    scores |= _Scorer(db, wanted, weights, channels).in_conversation(messages)
    kept = {id: score for id, score in scores.items() if candidates.passes_filters(id)}
    return make_hits(db, kept, query, oldest)


class _Scorer:
    def __init__(
        self, db: Database, wanted: Sequence[QueryTerm], weights: Mapping[str, float], reach: Reach
    ) -> None:
        self._db, self._weights, self._reach = db, weights, reach
        self._unless = {each.term: each.unless for each in wanted}
        self._gains = {
            pair: PHRASE_WEIGHT * min(weights[term] for term in pair) for pair in phrases(weights)
        }
        self._counts: dict[int, Counts] = {}
        self._bonuses: dict[int, float] = {}

    def alone(self, ids: Sequence[int]) -> dict[int, float]:
        self._load(ids)
        return {id: self._score(id, self._counts[id]) for id in ids}

    def in_conversation(self, ids: Sequence[int]) -> dict[int, float]:
        """Score these messages, and those around the best, each with a share of others' words."""
        own = self.alone(ids)
        seeds = heapq.nlargest(SEEDS, own, key=lambda id: (own[id], id))
        fields = "id, scope, item, thread, at, author, substr(body, 1, 200) as body"
        sql = f"select {fields} from knowledge_entries where id in ({numbers(seeds)}) order by id"
        links = conversations.links(self._db, self._db.rows(sql) if seeds else ())
        linked = {id for pair in links for id in pair}
        self._load(linked - own.keys())
        shared = {id: dict(self._counts[id]) for id in linked}
        for pair, weight in links.items():
            for to, by in (pair, pair[::-1]):
                for term, count in self._counts[by].items():
                    shared[to][term] = shared[to].get(term, 0) + weight * count
        return own | {id: self._score(id, counts) for id, counts in shared.items()}

    def _score(self, id: int, counts: Counts) -> float:
        scores = (self._weights[term] * saturated(count) for term, count in counts.items())
        return math.fsum(scores) + self._bonuses.get(id, 0)

    def _load(self, ids: Iterable[int]) -> None:
        sql = f"select id, terms from knowledge_entries where id in ({numbers(ids)})"
        for row in self._db.rows(sql):
            terms = row["terms"].split()
            found = Counter(filter(self._weights.__contains__, terms))
            damping = self._reach.damping(len(terms))
            counts = {t: n * damping for t, n in found.items() if self._unless[t] not in found}
            self._counts[row["id"]] = counts
            if len(counts) > 1:
                in_order = phrases(terms) & self._gains.keys()
                self._bonuses[row["id"]] = math.fsum(self._gains[pair] for pair in in_order)
