"""Ranks the entries that a query may see, by BM25.

Every entry in reach is scored by its own words. The best then lend theirs to the messages around
them, since an answer seldom repeats its question. What is out of reach affects no score.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grokdesk.db.database import Database
from grokdesk.features.knowledge.index import conversations, postings
from grokdesk.features.knowledge.index.analysis import Wanted, phrases, query_terms
from grokdesk.features.knowledge.index.entries import last_id
from grokdesk.features.knowledge.index.hits import make_hits, visible_scopes
from grokdesk.features.knowledge.records import Hit, Query
from grokdesk.records import Json

K1, B = 1.2, 0.6
SEEDS = 50  # messages that lend their words
PHRASE_WEIGHT = 0.3  # of two of the query's words side by side, as a share of the commoner one's
PASSAGES_PER_HIT = 10  # looked at, since one file may have many of the best

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class _Term:
    """A term of the query, and the entries in reach that have it."""

    ids: NDArray[np.int32]  # ascending
    counts: Floats  # adjusted for each entry's length
    weight: float

    def score(self, counts: Floats) -> Floats:
        return np.asarray(self.weight * counts * (K1 + 1) / (counts + K1), np.float32)

    def counts_in(self, ids: Integers) -> Floats:
        places = np.searchsorted(self.ids, ids.astype(np.int32)).clip(max=len(self.ids) - 1)
        return np.where(self.ids[places] == ids, self.counts[places], np.float32(0))


def rank(db: Database, query: Query, oldest: float) -> list[Hit]:
    """The best hits first. Messages from before `oldest` are left out."""
    if query.limit < 1 or not (scopes := visible_scopes(db, query)):
        return []
    reach = _Reach(db, query, scopes, oldest)
    found: dict[str, _Term] = {}
    for wanted in query_terms(query.text):
        found[wanted.term] = reach.term(wanted, unless=found.get(wanted.unless))
    terms = [term for term in found.values() if len(term.ids)]
    own = np.zeros(reach.last_id + 1, np.float32)
    for term in terms:
        own[term.ids] += term.score(term.counts)
    own *= reach.passes_filters
    messages = _best(own * reach.is_message, max(SEEDS, query.limit))
    passages = _best(own * ~reach.is_message, query.limit * PASSAGES_PER_HIT)
    scores = {id: float(own[id]) for id in passages} | _in_conversation(db, terms, messages)
    for id, bonus in _phrase_bonuses(db, found, messages + passages).items():
        scores[id] += bonus
    scores = {id: score for id, score in scores.items() if reach.passes_filters[id]}
    return make_hits(db, scores, query, oldest)


class _Reach:
    """Reads postings as far as a query's rights go, and knows which entries pass its filters."""

    def __init__(self, db: Database, query: Query, scopes: Sequence[Json], oldest: float) -> None:
        self._db, self.last_id = db, last_id(db)
        self._entries = sum(scope["entries"] for scope in scopes)
        # By scope, where 0 is out of reach. The last stands for all higher numbers.
        self._mean_length = np.zeros(max(scope["number"] for scope in scopes) + 2, np.float32)
        self._is_channel = np.zeros(len(self._mean_length), bool)
        for is_channel in (True, False):  # a passage is not long for being longer than a message
            if kind := [scope for scope in scopes if bool(scope["channel"]) == is_channel]:
                numbers = [scope["number"] for scope in kind]
                words, entries = (sum(scope[n] for scope in kind) for n in ("words", "entries"))
                self._mean_length[numbers] = words / entries
                self._is_channel[numbers] = is_channel
        self.is_message = np.zeros(self.last_id + 1, bool)  # known for those with a term read
        self.passes_filters = self._filter(query)

    def term(self, wanted: Wanted, unless: _Term | None) -> _Term:
        ids, packed = self._read(wanted.term)
        scopes = np.minimum(packed & postings.MAX_SCOPE, len(self._mean_length) - 1)
        visible = np.flatnonzero(self._mean_length[scopes])
        rarity = math.log(1 + (self._entries - len(visible) + 0.5) / (len(visible) + 0.5))
        if unless:
            visible = visible[~np.isin(ids[visible], unless.ids, kind="table")]
        ids, packed, scopes = ids[visible], packed[visible], scopes[visible]
        self.is_message[ids] = self._is_channel[scopes]
        counts = (packed >> postings.COUNT_SHIFT & postings.MAX_COUNT).astype(np.float32)
        lengths = (packed >> postings.LENGTH_SHIFT & postings.MAX_LENGTH).astype(np.float32)
        counts /= 1 - B + B * lengths / self._mean_length[scopes]
        return _Term(ids.astype(np.int32), counts, wanted.weight * rarity)

    def _filter(self, query: Query) -> NDArray[np.bool_]:
        passes = np.full(self.last_id + 1, query.users is None)
        for user in filter(None, query.users or ()):
            passes[self._read(postings.user_term(user))[0]] = True
        if query.since is not None or query.until is not None:
            ids, packed = self._read(postings.TIME)
            seconds = packed & postings.MAX_SCOPE  # rounded down: `make_hits` is exact
            until = math.inf if query.until is None else query.until
            passes[ids[(seconds < math.floor(query.since or 0)) | (seconds >= until)]] = False
        return passes

    def _read(self, term: str) -> tuple[Integers, Integers]:
        """The ids of the entries that have a term, and their postings."""
        rows = postings.read(self._db, term, self.last_id)
        packed = np.frombuffer(b"".join(row["postings"] for row in rows), np.int64)
        starts = np.array([row["block"] * postings.BLOCK_SIZE for row in rows], np.int64)
        ids = np.repeat(starts, [len(row["postings"]) // packed.itemsize for row in rows] or 0)
        ids += packed >> postings.ID_SHIFT & postings.BLOCK_SIZE - 1
        return ids, packed


def _best(scores: Floats, count: int) -> list[int]:
    """The ids with the highest scores above 0. Of equals, those that were added last."""
    ids = np.flatnonzero(scores > 0)
    if len(ids) > count:
        found = scores[ids]
        ids = ids[found >= np.partition(found, -count)[-count]]
    best: list[int] = ids[np.argsort(scores[ids], kind="stable")[-count:]].tolist()
    return best


def _phrase_bonuses(db: Database, terms: Mapping[str, _Term], ids: list[int]) -> dict[int, float]:
    """What each entry gains for having words of the query in the query's order."""
    gains = {pair: PHRASE_WEIGHT * min(terms[t].weight for t in pair) for pair in phrases(terms)}
    sql = f"select id, terms from knowledge_entries where id in ({postings.numbers(ids)})"
    return {
        row["id"]: math.fsum(gains[pair] for pair in phrases(row["terms"].split()) & gains.keys())
        for row in (db.rows(sql) if gains else ())
    }


def _in_conversation(db: Database, terms: Sequence[_Term], seeds: list[int]) -> dict[int, float]:
    """Score these messages and those around them, each with a share of the others' words."""
    fields = "id, scope, item, thread, at, author, substr(body, 1, 200) as body"
    sql = f"select {fields} from knowledge_entries where id in ({postings.numbers(seeds)})"
    links = conversations.links(db, db.rows(f"{sql} order by id"))
    pairs = np.array(list(links), np.int64).reshape(-1, 2)
    ids = np.union1d(np.array(seeds, np.int64), pairs)
    one, other = np.searchsorted(ids, pairs).T
    weights = np.array(list(links.values()), np.float32)
    scores = np.zeros(len(ids), np.float32)
    for term in terms:
        own = term.counts_in(ids)
        lent = np.zeros_like(own)
        np.add.at(lent, one, weights * own[other])
        np.add.at(lent, other, weights * own[one])
        scores += term.score(own + lent)
    return dict(zip(ids.tolist(), scores.tolist(), strict=True))
