"""Replicas share the limits, and the line for them."""

import pytest

from tests.bot.test_spend_in_flight import flood, spent

pytestmark = pytest.mark.postgres


async def test_100_dear_questions_on_two_replicas_spend_only_the_limit(office, pair):
    people = [office.user("dana")] * 100
    threads = await flood(office, people, pair, in_flight=5)
    assert spent(office) == 5
    assert sum(thread.answers == ["Done."] for thread in threads) == 20
