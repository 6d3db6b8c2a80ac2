"""Two replicas take one storm."""

import asyncio

import pytest

from grokdesk.testing.xai import Say
from tests.triggers.hooks import BEARER, add_webhook, post
from tests.triggers.test_storms import WORDS, notices, outcomes

pytestmark = pytest.mark.postgres


@pytest.fixture
async def webhook(office, dana):
    await add_webhook(office, dana)


async def test_replicas_share_the_rate_the_repeats_and_the_notice(office, model, webhook, pair):
    model.responder = lambda seen: [Say("Looked.")]
    await asyncio.gather(
        *(
            post(replica.bot, word, BEARER | {"Idempotency-Key": word})
            for word in WORDS[:20]
            for replica in pair
        )
    )
    (notice,) = await notices(office)
    assert "I skipped 15 alerts" in notice
    assert [outcome for outcome, _ in await outcomes(office)] == ["answered"] * 5
    assert len(model.requests) == 5
