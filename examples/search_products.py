"""A plain function over a CSV file, with an enum and optional arguments."""

import csv
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from grokdesk import Context, action


class Category(StrEnum):
    ELECTRONICS = "electronics"
    FURNITURE = "furniture"
    STATIONERY = "stationery"


@action(read_only=True)
def search_products(
    ctx: Context,
    query: str = "",
    category: Category | None = None,
    max_price: float | None = None,
    limit: Annotated[int, Field(ge=1, le=50)] = 10,
) -> dict[str, Any]:
    """Search the catalogue. Returns how many products match, and the cheapest of them.

    Args:
        query: Words that must all be in the product's name.
        category: Only this category.
        max_price: Only products that cost this much or less.
        limit: How many products to return.
    """
    catalogue = Path(__file__).parent / ctx.options["catalogue"]
    with catalogue.open(encoding="utf-8-sig", newline="") as file:
        matches = [
            product
            for product in csv.DictReader(file)
            if all(word in product["name"].casefold() for word in query.casefold().split())
            and category in (None, product["category"])
            and (max_price is None or float(product["price"]) <= max_price)
        ]
    matches.sort(key=lambda product: float(product["price"]))
    return {"matches": len(matches), "products": matches[:limit]}
