"""Deep research whose replica dies."""

import signal

import pytest

from bench.faults.fleet import Fleet
from grokdesk.testing.xai import Gate
from tests.research.conftest import A, B, Researcher, answer, progress

pytestmark = [pytest.mark.postgres, pytest.mark.slow]


async def test_another_replica_goes_on_from_the_last_finished_step(office, slack, model, dana):
    office.enable("deep_research")
    research = Researcher(model)
    research.web[B] = [[gate := Gate()]]
    thread = await research.propose(dana)
    await office.stop()
    async with Fleet(office) as fleet:
        process = await fleet.start()
        await dana.clicks("Approve", on=thread.cards[0], wait=False)
        await gate.reached()
        await office.start()
        process.send_signal(signal.SIGKILL)
        await slack.until(lambda: thread.files, 20)
        await office.settled()
    assert research.asked == [A, B, B]
    assert "A is the faster." in answer(thread)
    assert progress(thread).text.startswith("Research finished.")
