"""An action with an effect, so the requester approves it on a card first."""

from datetime import date
from typing import Annotated, Any

import aiohttp
from pydantic import Field

from grokdesk import ActionError, Context, OutcomeUnknown, action


def describe_booking(ctx: Context, call: dict[str, Any]) -> str:
    return f"Book a table for {call['party_size']} at {call['restaurant']}?"


@action(outbound=True, card=describe_booking)
async def book_restaurant(
    ctx: Context,
    restaurant: str,
    day: date,
    time: Annotated[str, Field(pattern=r"^([01]\d|2[0-3]):[0-5]\d$")],
    party_size: Annotated[int, Field(ge=1, le=20)],
    notes: str | None = None,
) -> Any:
    """Book a table in the requester's name, and return the confirmation.

    Args:
        restaurant: The restaurant's name.
        day: The date of the meal.
        time: The restaurant's local time, such as "19:30".
        party_size: How many people are coming.
        notes: Allergies or other wishes.
    """
    booking = {
        "restaurant": restaurant,
        "at": f"{day}T{time}",
        "party_size": party_size,
        "name": ctx.requester.name,
        "notes": notes,
    }
    headers = {"Authorization": f"Bearer {ctx.options['token']}"}
    async with aiohttp.request(
        "POST", ctx.options["url"], json=booking, headers=headers, allow_redirects=False
    ) as response:
        if response.status == 409:
            raise ActionError("No table is free then. Ask for another time.")
        if 400 <= response.status < 500:
            raise ActionError(f"The booking service refused with HTTP {response.status}.")
        if response.status >= 300:
            raise OutcomeUnknown(f"The booking service answered HTTP {response.status}.")
        return await response.json()
