"""Replicas share one directory."""

import asyncio


async def test_an_event_that_one_replica_takes_reaches_the_other(slack, admin, pair):
    first, second = pair
    directory = second.bot.services.directory
    assert (await directory.person(admin.id)).is_admin
    first.receives()
    admin.user.admin = False
    await slack.announce_changes()
    async with asyncio.timeout(5):
        while (await directory.person(admin.id)).is_admin:  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def test_two_replicas_read_each_page_once(slack, pair):
    lists = [replica.bot.services.directory.channel_list for replica in pair]
    db = pair[0].bot.services.db

    async def fill(listing):
        while await listing.fill_page():
            pass

    await asyncio.gather(*map(fill, lists))
    slack.page_size = 2
    for number in range(9):
        slack.add_channel(f"room{number}")
    await db.run(lambda: db.execute("delete from directory_lists"))
    slack.calls.clear()
    await asyncio.gather(*map(fill, lists))
    assert sum(call.method == "conversations.list" for call in slack.calls) == 5
