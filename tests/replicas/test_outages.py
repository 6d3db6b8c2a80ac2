"""Two replicas whose database cuts their connections, or has no room."""

import asyncio

import pytest

from grokdesk.testing.xai import Call, Gate, Say
from tests.store.test_on_postgres import HANG_UP
from tests.stored import query

pytestmark = pytest.mark.postgres

# The server's answer to a full disk. A sequence counts refusals, since it never rolls back.
FILL_DISK = """
create sequence refusals;
create function no_room() returns trigger language plpgsql as
    $$ begin perform nextval('refusals'); raise disk_full; end $$;
do $$ declare name text; begin
    for name in select tablename from pg_tables where schemaname = 'public'
        and tablename <> 'receipts'  -- or this could not commit
    loop
        execute format('create trigger no_room before insert or update on %I'
            ' for each row execute function no_room()', name);
    end loop;
end $$"""


def post_once(seen):
    post = Call("send_team_message", {"channel": "#team", "message": "hello"})
    return [Say("Posted.")] if seen.results else [post]


async def test_clicks_on_both_replicas_post_once_each_though_connections_are_cut(
    office, model, dana, team, pair
):
    model.responder = post_once
    threads = [await dana.says("@Grok tell the team") for _ in range(4)]
    for thread in threads:
        (card,) = thread.cards
        approve = card.button("Approve")
        for replica in pair:
            replica.receives()
            await dana.clicks(approve, on=card, wait=False)
        await asyncio.to_thread(query, office.database, HANG_UP)
    await office.settled()

    assert len(team.messages) == 4
    assert [thread.answers for thread in threads] == [["Posted."]] * 4


async def test_answers_that_meet_a_full_disk_are_given_and_paid_for_once(office, model, dana, pair):
    gates, threads = [Gate(), Gate()], []
    for replica, gate in zip(pair, gates, strict=True):
        replica.receives()
        model.will(gate, Say("Once."))
        threads.append(await dana.says("@Grok hello", wait=False))
        await gate.reached()

    db = office.bot.services.db
    await db.run(lambda: db.execute_script(FILL_DISK))
    for gate in gates:
        gate.release()
    async with asyncio.timeout(15):
        while query(office.database, "select last_value from refusals") < [10]:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    await db.run(lambda: db.execute("drop function no_room cascade"))
    await office.settled()

    assert [thread.answers for thread in threads] == [["Once."]] * 2
    assert len(model.requests) == 2
    assert query(office.database, "select count(*) from spend") == [2]
