"""The examples, installed as their README says, with every URL moved to a loopback server."""

import json
import re
import shutil

import pytest


@pytest.fixture(autouse=True)
async def installed(office, service, pytestconfig):
    examples = shutil.copytree(pytestconfig.rootpath / "examples", office.folder / "actions")
    office.variables |= {"BOOKING_TOKEN": "booking-token", "TICKETS_TOKEN": "tickets-token"}
    await office.restart()
    readme = re.sub(r"https://[^/]+", service.url, (examples / "README.md").read_text())
    for entry in re.findall(r"```json(.*?)```", readme, re.DOTALL):
        office.configure(actions=json.loads(entry))


async def test_the_weather_is_read_for_the_place_found(service, ask):
    service.replies = [
        (200, {"results": [{"name": "Lisbon", "latitude": 38.7, "longitude": -9.1}]}),
        (200, {"current": {"temperature_2m": 61}, "current_units": {"temperature_2m": "°F"}}),
        (200, {}),
    ]
    _, result = await ask("get_weather", city="Lisboa&x=1", unit="fahrenheit")
    place, forecast = (request.url.query for request in service.seen)
    assert place["name"] == "Lisboa&x=1"
    assert (forecast["latitude"], forecast["temperature_unit"]) == ("38.7", "fahrenheit")
    assert json.loads(result)["now"] == {"temperature_2m": 61}
    assert "No place" in (await ask("get_weather", city="Nowhere"))[1]


async def test_a_table_is_booked_after_approval_unless_none_is_free(service, ask):
    service.replies = [(201, {"confirmation": "B-7"}), (409, {})]
    meal = {"restaurant": "Roma", "day": "2030-05-01", "time": "19:30", "party_size": 4}
    assert "B-7" in (await ask("book_restaurant", approve=True, **meal))[1]
    assert service.seen[0].body["at"] == "2030-05-01T19:30"
    assert service.seen[0].headers["Authorization"] == "Bearer booking-token"
    assert "No table" in (await ask("book_restaurant", approve=True, **meal))[1]


async def test_products_are_filtered_by_the_arguments_given(ask):
    async def search(**arguments):
        found = json.loads((await ask("search_products", **arguments))[1])
        return found["matches"], [product["price"] for product in found["products"]]

    assert await search(query="Desk", limit=2) == (4, ["12.00", "34.50"])
    assert await search(category="furniture", max_price=200) == (1, ["185.00"])
    assert "Bad arguments. category" in (await ask("search_products", category="toys"))[1]


async def test_a_ticket_names_its_requester_and_links_back(service, ask, dana):
    service.replies = [(200, [{"id": "IT-6"}]), (201, {"id": "IT-7"})]
    assert "IT-6" in (await ask("search_tickets", query="vpn"))[1]
    thread, result = await ask("create_ticket", approve=True, title="VPN", description="It drops.")
    search, create = service.seen
    assert dict(search.url.query) == {"q": "vpn", "status": "open"}
    assert "IT-7" in result
    assert create.body["requester"]["slack_id"] == dana.id
    assert thread.ts.replace(".", "") in create.body["source_url"]
    assert create.headers["Idempotency-Key"] != search.headers["Idempotency-Key"]
