"""A row of the table, and what came of measuring it."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any

from bench.speed.rig import Program


@dataclass(frozen=True)
class Result:
    figures: str
    holds: bool


@dataclass(frozen=True)
class Row:
    work: str
    target: str
    measure: Callable[[Program], Coroutine[Any, Any, Result]]
    has_baseline: bool = True  # the bare bot keeps nothing of a turn, and cannot split an answer


def on_both_databases(
    name: str, work: str, target: str, measure: Callable[..., Coroutine[Any, Any, Result]]
) -> dict[str, Row]:
    """The rows `name` and `name-postgres`, for a `measure(program, *, postgres)`."""
    places = {name: (work, False), f"{name}-postgres": (f"{work}, PostgreSQL 2 ms away", True)}
    return {
        key: Row(title, target, partial(measure, postgres=postgres), has_baseline=False)
        for key, (title, postgres) in places.items()
    }
