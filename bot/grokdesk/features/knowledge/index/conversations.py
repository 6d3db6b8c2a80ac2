"""Finds the messages said around a message, and how much each is likely to be about the same."""

from collections.abc import Iterable, Iterator, Mapping

from grokdesk.db.database import Database, Result
from grokdesk.records import Json

WINDOW = 14  # messages on each side
MAX_GAP_SECONDS = 3600  # outside threads, messages further apart are no conversation
NEXT_WEIGHT = 0.3  # of the message next to it
DECAY = 0.9  # with each one further
SAME_AUTHOR = 2.0
NAMED = 3.0  # one names the other's author
MAX_WEIGHT = 0.6
MIN_NAME_CHARS = 3

_FIELDS = "select id, author, substr(body, 1, 200) as body from knowledge_entries"


def links(db: Database, seeds: Iterable[Json]) -> Mapping[tuple[int, int], float]:
    """A weight below 1 for each pair of a seed and a message near it, by their ids, lower first."""
    asked = [(seed, side) for seed in seeds for side in _sides(db, seed)]
    weights = {}
    for seed, side in asked:
        nearest = [row for result in side for row in result.rows()][:WINDOW]
        for distance, other in enumerate(nearest):
            weight = NEXT_WEIGHT * DECAY**distance * _affinity(seed, other)
            low, high = sorted((seed["id"], other["id"]))
            weights[low, high] = min(weight, MAX_WEIGHT)
    return weights


def _sides(db: Database, seed: Json) -> Iterator[list[Result]]:
    """The messages on each side of a message, nearest first: one list for each side."""
    scope, thread, at = seed["scope"], seed["thread"], seed["at"]
    period = f"{_FIELDS} where scope = ? and thread = ? and at > ? and at < ? and body <> ''"
    later, earlier = (
        f"{period} order by at limit {WINDOW}",
        f"{period} order by at desc limit {WINDOW}",
    )
    gap = at if thread else MAX_GAP_SECONDS
    yield [db.defer(later, scope, thread, at, at + gap)]
    before = db.defer(earlier, scope, thread, at - gap, at)
    if thread:
        first = f"{_FIELDS} where scope = ? and item = ? and body <> ''"
        yield [before, db.defer(first, scope, thread)]
    else:
        yield [before]
        yield [db.defer(later, scope, seed["item"], at, at + at)]


def _affinity(one: Json, other: Json) -> float:
    if one["author"] and one["author"] == other["author"]:
        return SAME_AUTHOR
    return NAMED if _names(one, other["author"]) or _names(other, one["author"]) else 1.0


def _names(message: Json, author: str) -> bool:
    return len(author) >= MIN_NAME_CHARS and author.lower() in message["body"].lower()
