"""Ranks entries by meaning, and merges that with the ranking by keywords."""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from grokdesk.db.database import Database
from grokdesk.features.knowledge.index import conversations
from grokdesk.features.knowledge.index.hits import make_hits, visible_scopes
from grokdesk.features.knowledge.index.postings import numbers
from grokdesk.features.knowledge.index.ranking import rank
from grokdesk.features.knowledge.records import Hit, Query
from grokdesk.features.knowledge.semantic.store import read_state
from grokdesk.features.knowledge.semantic.vectors import SignCache, unpack
from grokdesk.features.knowledge.semantic.worker import Profile, Vectors

CANDIDATES = 500  # found by their signs, and then scored by their vectors
DEPTH = 100  # of each ranking
SEEDS = 50  # messages that lend their scores to those around them
LENT_WEIGHT = 1.5
MEANING_WEIGHT = 0.45
# Closeness is 0 for unrelated texts, and 1 for the same text.
MIN_CLOSENESS = 0.2  # for a hit that keywords did not find
CHANCE_CLOSENESS = 0.025  # more for each tenfold of entries, since one will be close by chance
MIN_SPREAD = 0.1  # between the closest entry and one that scores 0


def blend(
    db: Database, query: Query, oldest: float, vector: Vectors, profile: Profile, signs: SignCache
) -> list[Hit]:
    """The best hits first. Call it in a transaction."""
    state = read_state(db)
    if state.fingerprint != profile.fingerprint or query.limit < 1:
        return rank(db, query, oldest)
    deep = replace(query, limit=max(query.limit, DEPTH))
    by_words = rank(db, deep, oldest)
    scopes = visible_scopes(db, query)
    earliest = {
        scope["number"]: max(query.since or 0, oldest if scope["channel"] else 0)
        for scope in scopes
    }
    nearest = signs.nearest(db, vector, profile, query, earliest, max(CANDIDATES, query.limit))
    closeness = _closeness(db, nearest, vector, profile)
    enough = MIN_CLOSENESS + CHANCE_CLOSENESS * math.log10(1 + sum(s["entries"] for s in scopes))
    if max(closeness.values(), default=0) < enough:
        return by_words[: query.limit]
    found = {hit.id for hit in by_words}
    by_meaning = [
        hit
        for hit in make_hits(db, _scores(db, closeness, deep.limit), deep, oldest)
        if hit.id in found or closeness.get(hit.entry, 0) >= enough
    ]
    return merge(by_words, by_meaning, state.filled_to)[: query.limit]


def merge(by_words: list[Hit], by_meaning: list[Hit], filled_to: int) -> list[Hit]:
    """Add up two rankings. A hit that has no vector yet keeps the place that keywords gave it."""
    parts: dict[str, list[Hit]] = defaultdict(list)
    for ranking, weight in ((by_words, 1 - MEANING_WEIGHT), (by_meaning, MEANING_WEIGHT)):
        for hit in ranking:
            parts[hit.id].append(replace(hit, score=weight * hit.score / ranking[0].score))
    # A file shows the passages from the ranking that favoured it more.
    hits = {
        id: replace(max(each, key=lambda hit: hit.score), score=sum(hit.score for hit in each))
        for id, each in parts.items()
    }
    kept = [(at, hits.pop(hit.id)) for at, hit in enumerate(by_words) if hit.entry > filled_to]
    merged = sorted(hits.values(), key=lambda hit: -hit.score)
    for at, hit in kept:
        merged.insert(at, hit)
    return merged


def _closeness(db: Database, ids: list[int], vector: Vectors, profile: Profile) -> dict[int, float]:
    """By entry id, the closest first."""
    rows = db.rows(f"select entry, vector from knowledge_vectors where entry in ({numbers(ids)})")
    if not rows:
        return {}
    cosines = np.einsum("ij,j", unpack([row["vector"] for row in rows]), vector)
    scaled = ((cosines - profile.baseline) / (1 - profile.baseline)).tolist()
    ranked = sorted(zip(scaled, (row["entry"] for row in rows), strict=True), reverse=True)
    return {id: value for value, id in ranked}


def _scores(db: Database, closeness: dict[int, float], depth: int) -> dict[int, float]:
    """Score each entry by its closeness above a baseline, plus a share of its neighbours'."""
    values = list(closeness.values())
    zero = min(max([*values[depth : depth + 1], 0]), values[0] - MIN_SPREAD)
    own = {id: value - zero for id, value in closeness.items() if value > zero}
    rows = db.rows(
        f"""select id, scope, item, thread, at, author, substr(body, 1, 200) as body
        from knowledge_entries join knowledge_scopes on number = scope
        where id in ({numbers(list(own))}) and channel <> ''"""
    )
    if not rows:
        return own
    messages = {row["id"]: own[row["id"]] for row in rows}
    seeds = {row["id"]: row for row in sorted(rows, key=lambda row: -own[row["id"]])[:SEEDS]}
    totals = defaultdict(float, messages)
    for pair, weight in conversations.links(db, seeds.values()).items():
        for lender, other in (pair, pair[::-1]):
            if lender in seeds:
                totals[other] += LENT_WEIGHT * weight * own[lender]
    # Lending reorders the messages, and must not lift them all above the documents.
    scale = max(messages.values()) / max(totals.values())
    return own | {id: total * scale for id, total in totals.items()}
