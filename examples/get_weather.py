"""A read-only action on a public service, in the shape of Open-Meteo's API."""

from typing import Any, Literal

import aiohttp

from grokdesk import ActionError, Context, action


# The weather is no secret, so the web stays open. The city does leave the workspace.
@action(read_only=True, private=False, outbound=True)
async def get_weather(
    ctx: Context, city: str, unit: Literal["celsius", "fahrenheit"] = "celsius"
) -> dict[str, Any]:
    """Get a city's weather now. The result names the place found, so check that it is the one.

    Args:
        city: The city's name alone, such as "Lisbon".
        unit: The unit of temperature.
    """
    found = await _get(ctx.options["geocoding_url"], name=city, count=1)
    if not found.get("results"):
        raise ActionError(f"No place is called {city!r}.")
    place = found["results"][0]
    forecast = await _get(
        ctx.options["forecast_url"],
        latitude=place["latitude"],
        longitude=place["longitude"],
        current="temperature_2m,precipitation,wind_speed_10m",
        temperature_unit=unit,
    )
    return {
        "place": place["name"],
        "country": place.get("country"),
        "now": forecast["current"],
        "units": forecast["current_units"],
    }


async def _get(url: str, **query: str | float) -> Any:
    async with aiohttp.request("GET", url, params=query, allow_redirects=False) as response:
        if response.status != 200:
            raise ActionError(f"The weather service answered HTTP {response.status}.")
        return await response.json()
