from datetime import UTC, datetime

import pytest

MONDAY = datetime(2040, 1, 2, 7, tzinfo=UTC).timestamp()


@pytest.fixture
async def at(office):
    """Starts at 07:00 UTC on a Monday, and moves to an hour of the same or a later day."""

    async def move(hour, day=0):
        await office.travel_to(MONDAY + (day * 24 + hour - 7) * 3600)

    await move(7)
    return move


@pytest.fixture
def brand(slack):
    return slack.add_channel("brand")


@pytest.fixture
def propose(model, dana, at, brand):
    async def propose(by=dana, **arguments):
        usual = {"task": "Tell the news", "channel": "#brand", "cron": "0 9 * * *"}
        model.will_call("create_schedule", **(usual | arguments))
        return await by.says("@Grok schedule this")

    return propose


@pytest.fixture
def schedule(model, dana, propose):
    async def schedule(by=dana, **arguments):
        thread = await propose(by, **arguments)
        model.will_say("Scheduled.")
        await by.clicks("Approve", on=thread.cards[0])
        return thread

    return schedule
