"""Replicas share one index, and a gap in events is a time when none of them listened."""

import pytest

from grokdesk.features.knowledge.slack.feed import SlackFeed
from grokdesk.features.knowledge.slack.store import FeedStore
from tests.knowledge.feeding import Indexed, calls, eventually


@pytest.fixture(autouse=True)
def _indexing(office, slack, dana):
    for number in range(6):
        slack.add_message(dana.user, office.general, f"message {number}")
    slack.page_size = 2
    office.configure(knowledge={"slack": {"enabled": True}})


def trusted_since(bot):
    return SlackFeed(bot.services).gaps.trusted_since()


async def test_only_a_time_with_no_listener_is_a_gap(office, slack, pair):
    first, second = pair
    began = first.bot.services.status.connected_at
    await Indexed(office).swept()
    assert await FeedStore(office.bot.services.db).backfilling() == []
    assert len(calls(slack, "conversations.history")) == 3
    assert await trusted_since(second.bot) == began

    await office.restart()

    async def has_no_gap():
        return await trusted_since(office.bot) == began

    await eventually(has_no_gap)
    second.bot.services.status.note_failed_delivery()
    failed_at = second.bot.services.status.delivery_failed_at

    async def knows_of_the_failure():
        return await trusted_since(office.bot) == failed_at

    await eventually(knows_of_the_failure)
    await second.stop()
    await office.restart()
    assert await trusted_since(office.bot) == office.bot.services.status.connected_at
