"""The database fails for a moment, just when something has been done or paid for."""

import pytest

from grokdesk import action
from grokdesk.errors import StoreUnavailable
from grokdesk.runtime import queue
from grokdesk.testing.xai import Gate, Say
from tests.stored import query


@pytest.fixture
def outage(office):
    """Refuses the next three transactions."""
    refusals = []

    def guard():
        if refusals:
            raise refusals.pop()

    office.bot.services.db.guards.append(guard)
    return lambda: refusals.extend(StoreUnavailable("down") for _ in range(3))


@pytest.mark.needs("chains")
async def test_an_answer_is_kept_with_its_cost_and_its_id(office, slack, model, dana, outage):
    model.will(Say("Once."), gate := Gate())
    thread = await dana.says("@Grok hello", wait=False)
    await slack.until(lambda: thread.answers)
    outage()
    gate.release()
    await office.settled()
    assert (thread.answers, len(model.requests)) == (["Once."], 1)
    assert query(office.database, "select basis from spend") == ["reported"]
    assert set(query(office.database, "select id from responses")) == model.stored


async def test_an_effect_keeps_its_result(office, model, dana, outage):
    @action
    async def ring_bell() -> str:
        """Ring the bell."""
        outage()
        return "rung"

    office.install(ring_bell, approval="none")
    model.will_call("ring_bell")
    model.will_say("Done.")
    await dana.says("@Grok ring")
    assert model.requests[-1].results == ["rung"]


async def test_a_shutdown_does_not_wait_for_the_database(office, model, dana, monkeypatch):
    def refuse():
        raise StoreUnavailable("down")

    monkeypatch.setattr(queue, "CLEAN_UP_SECONDS", 0.05)
    model.will(gate := Gate())
    thread = await dana.says("@Grok hello", wait=False)
    await gate.reached()
    office.bot.services.db.guards.append(refuse)
    model.will_say("Back.")
    await office.restart()
    await office.settled()
    assert thread.answers == ["Back."]
