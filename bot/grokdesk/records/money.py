"""Dollars, as whole numbers."""

from decimal import Decimal
from functools import lru_cache

# xAI reports cost in these units. Whole numbers add up exactly, so they are what we store.
TICKS_PER_USD = 10**10


@lru_cache
def to_ticks(dollars: float) -> int:
    return int(Decimal(str(dollars)) * TICKS_PER_USD)


def usd(ticks: int) -> str:
    """Dollars for people to read: "$5.00", "$0.0123"."""
    return f"${Decimal(ticks) / TICKS_PER_USD:,.4f}".removesuffix("0").removesuffix("0")
