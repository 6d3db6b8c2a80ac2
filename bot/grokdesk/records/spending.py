"""Prices, spending limits and reservations."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from grokdesk.records.requests import (
    Request,
)

# xAI reports cost in these units. Whole numbers add up exactly, so they are what we store.
TICKS_PER_USD = 10**10


@lru_cache
def to_ticks(dollars: float) -> int:
    return int(Decimal(str(dollars)) * TICKS_PER_USD)


def usd(ticks: int) -> str:
    """Format ticks as dollars, such as "$5.00" or "$0.0123"."""
    return f"${Decimal(ticks) / TICKS_PER_USD:,.4f}".removesuffix("0").removesuffix("0")


@dataclass(frozen=True)
class ModelInfo:
    """A model's prices, in ticks per token, and its context size. Zero means unknown."""

    name: str
    input: float = 0
    cached: float = 0
    output: float = 0
    context_tokens: int = 0


@dataclass(frozen=True)
class Meter:
    """One spending limit, over one period."""

    scope: str  # which limit it is, and whose
    period: str  # which day, month or turn
    span: str  # "question", "day" or "month". A feature's own limit may use another word
    name: str
    limit: int


@dataclass(frozen=True)
class Reading:
    """How much of a meter's limit is used or reserved."""

    meter: Meter
    used: int  # by requests that have ended
    allowed: int  # the limit, with the day's raise
    batched: int = 0  # set aside for batches, which take too long to wait for
    in_flight: int = 0  # the most that the other requests now running may cost

    @property
    def left(self) -> int:
        """The budget not yet used. A request that needs more is refused."""
        return self.allowed - self.used - self.batched

    @property
    def free(self) -> int:
        """The budget neither used nor reserved. A request that needs more waits."""
        return self.left - self.in_flight


@dataclass(frozen=True)
class Reservation:
    """Budget set aside for model requests that have not ended."""

    id: str
    day: str
    request: Request
    model: str
    ticks: int  # the estimate, which is what a crash is charged
    meters: Sequence[Meter]
    request_limit: int | None = None  # the most that one request may cost; a batch has none
    requests: int = 1

    @property
    def worst(self) -> int:
        return max(self.ticks, self.requests * (self.request_limit or 0))

    @property
    def needs(self) -> int:
        """The budget that must be free for it to start. Only its last request may pass a limit."""
        others = (self.requests - 1) * (self.request_limit or 0)
        return max(self.ticks, others + self.ticks // self.requests)
