"""What the provider says of a batch."""

from dataclasses import dataclass, field

from grokdesk.records.model import Item, Usage


@dataclass(frozen=True)
class BatchStatus:
    """A batch's counters. With nothing pending it is done, unless nothing has been added yet."""

    requests: int = 0
    pending: int = 0
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0  # these may still turn into successes, seconds later
    ticks: int = 0  # the cost so far, which may lag behind the results
    is_cancelled: bool = False  # by us or by the provider
    reason: str = ""  # the provider's words, if it was the one to cancel


@dataclass(frozen=True)
class BatchResult:
    """How one request of a batch ended: with an item, or else with an error."""

    id: str
    item: Item | None = None
    usage: Usage = field(default_factory=Usage)
    cut_short: bool = False
    error: str = ""  # for people
    passing: bool = False  # the same prompt may work under a new id
    cancelled: bool = False


@dataclass(frozen=True)
class BatchPage:
    results: tuple[BatchResult, ...]
    next: str = ""  # the token of the following page, if there is one
