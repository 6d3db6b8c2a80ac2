"""Makes hits of scored entries: one for each message, and one for each file."""

import math
from collections.abc import Mapping
from dataclasses import replace

from grokdesk.db.database import Database
from grokdesk.features.knowledge.index.entries import NAMED, as_hit
from grokdesk.features.knowledge.index.postings import numbers
from grokdesk.features.knowledge.records import Hit, Query
from grokdesk.records import Json

MAX_PASSAGES = 2  # in a file's hit
ROWS_AT_ONCE = 100


def visible_scopes(db: Database, query: Query) -> list[Json]:
    """The rows of `knowledge_scopes` that a query may search."""
    rows = db.rows("select * from knowledge_scopes where entries > 0 and channel is not null")
    return [row for row in rows if _is_visible(row, query)]


def make_hits(db: Database, scores: Mapping[int, float], query: Query, oldest: float) -> list[Hit]:
    """The best of these entries that the query allows. `scores` is by entry id."""
    ranked = sorted(scores, key=lambda id: (-scores[id], -id))
    found: dict[str, list[Hit]] = {}
    for start in range(0, len(ranked), ROWS_AT_ONCE):
        ids = ranked[start : start + ROWS_AT_ONCE]
        sql = f"select * from {NAMED} where id in ({numbers(ids)}) and channel is not null"
        rows = {row["id"]: row for row in db.rows(sql) if _is_allowed(row, query, oldest)}
        for hit in (as_hit(rows[id], scores[id]) for id in ids if id in rows):
            found.setdefault(hit.id, []).append(hit)
        if len(found) >= query.limit:
            break
    return [_joined(hits[:MAX_PASSAGES]) for hits in found.values()][: query.limit]


def _joined(passages: list[Hit]) -> Hit:
    best, *others = passages
    more = (f"{p.heading}\n{p.text}" if p.heading != best.heading else p.text for p in others)
    return replace(best, text="\n\n[…]\n\n".join([best.text, *more]))


def _is_visible(scope: Json, query: Query) -> bool:
    allowed = query.channels if scope["channel"] else query.sources
    return allowed is None or (scope["channel"] or scope["source"]) in allowed


def _is_allowed(row: Json, query: Query, oldest: float) -> bool:
    since = max(
        -math.inf if query.since is None else query.since, oldest if row["channel"] else -math.inf
    )
    return (
        _is_visible(row, query)
        and (query.users is None or row["user_id"] in query.users)
        and since <= row["at"] < (math.inf if query.until is None else query.until)
    )
