"""A row of the table, and what came of measuring it."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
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
