"""Dollar limits, how they stand, and what is reserved against them. Amounts are in ticks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from grokdesk.records.work import Request


@dataclass(frozen=True)
class Meter:
    """One limit, over one period."""

    scope: str  # which limit it is, and whose
    period: str  # a day, a month, a turn or a job
    span: Literal["question", "job", "day", "month"]
    name: str
    limit: int


@dataclass(frozen=True)
class Reading:
    meter: Meter
    used: int  # by requests that have ended
    allowed: int  # the limit, with the day's raise
    batched: int = 0  # set aside for batches, which take too long to wait for
    in_flight: int = 0  # the most that the other requests now running may cost

    @property
    def left(self) -> int:
        """What needs more than this is refused."""
        return self.allowed - self.used - self.batched

    @property
    def free(self) -> int:
        """What needs more than this waits."""
        return self.left - self.in_flight


@dataclass(frozen=True)
class Reservation:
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
        """The room that it must find. Only its last request may pass a limit."""
        others = (self.requests - 1) * (self.request_limit or 0)
        return max(self.ticks, others + self.ticks // self.requests)
