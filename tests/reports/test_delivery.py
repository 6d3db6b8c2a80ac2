from base64 import b64decode

import pytest

from grokdesk import action

REPORT = {"title": "Q3", "content": "Up."}


@pytest.fixture
async def crm(office, service):
    office.variables["CRM_TOKEN"] = "marmalade"
    await office.restart()
    webhook = {"url": service.url, "headers": {"Authorization": "Bearer ${CRM_TOKEN}"}}
    office.configure(actions={"create_report": {"options": {"webhook": webhook}}})
    return service


async def test_a_report_is_delivered_only_on_request_and_without_secrets(crm, ask, dana):
    await ask("create_report", **REPORT)
    assert crm.seen == []

    crm.replies = [(201, {})]
    thread, result = await ask(
        "create_report", title="Q3", content="marmalade", tags=["marmalade"], deliver=True
    )
    (request,) = crm.seen
    assert result.endswith("Delivered to the CRM.")
    assert request.headers["Authorization"] == "Bearer marmalade"
    assert request.headers["Idempotency-Key"]
    assert request.body["requester"]["id"] == dana.id
    assert b64decode(request.body["file"]["base64"]) == thread.files[0].content
    assert "marmalade" not in str(request.body)


async def test_after_private_data_only_a_delivery_needs_a_card(office, model, dana, crm, ask):
    @action(read_only=True)
    async def revenue() -> int:
        """Look up the revenue."""
        return 7

    office.install(revenue)
    crm.replies = [(200, {})]
    thread, _ = await ask("revenue")
    model.will_call("create_report", **REPORT)
    model.will_call("create_report", **REPORT, deliver=True)
    model.will_say("Sent.")
    await dana.says("@Grok write it up, then send it", to=thread)
    assert (len(thread.files), len(thread.cards), crm.seen) == (1, 1, [])

    await dana.clicks("Approve", on=thread.cards[0])
    assert len(crm.seen) == 1


async def test_a_failed_delivery_says_what_is_known_and_is_not_repeated(office, crm, ask):
    async def deliver():
        thread, result = await ask("create_report", **REPORT, deliver=True)
        assert len(thread.files) == 1
        return result

    crm.replies = [(401, {}), (307, {}), (502, {})]
    assert "HTTP 401. It was not delivered" in await deliver()
    assert "not followed. It was not delivered" in await deliver()
    assert "HTTP 502. Outcome unknown" in await deliver()
    assert len(crm.seen) == 3

    office.configure(actions={"create_report": {"options": {"webhook": {"timeout_seconds": 0.2}}}})
    assert "did not answer in 0.2 s. Outcome unknown" in await deliver()
    await crm.close()
    assert "could not be reached" in await deliver()


async def test_a_restart_during_a_delivery_does_not_deliver_twice(office, model, dana, crm):
    model.will_call("create_report", **REPORT, deliver=True)
    model.will_say("Check the CRM.")
    await dana.says("@Grok send it", wait=False)
    await crm.reached.wait()
    crm.replies = [(200, {})]

    await office.restart()
    await office.settled()
    assert len(crm.seen) == 1
    assert "Outcome unknown" in model.requests[-1].results[0]
