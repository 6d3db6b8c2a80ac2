import pytest
from grpc import StatusCode

from bench.speed import rig
from grokdesk.testing.xai import Fail, Say

pytestmark = pytest.mark.slow


async def test_the_benchmark_takes_no_figure_from_a_turn_that_failed_or_lost_words(monkeypatch):
    async with rig.rigged(quotas=False) as bench:
        good = await bench.turn(5, instant=True)
        assert good.sent_at < good.model_at < good.visible_at <= good.done_at

        monkeypatch.setattr(rig, "PATIENCE_SECONDS", 1)
        for script in Say("a2 w2 z2"), Fail(StatusCode.PERMISSION_DENIED):
            bench.office.model.will(script)
            with pytest.raises(rig.Unanswered, match="1 of 1"):
                await bench.turn(5, instant=True)
        del bench.questions[2:]
