"""`grokdesk migrate`, and the other commands on a URL."""

import asyncio
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from grokdesk.cli import main
from grokdesk.features.schedules.store import Schedules
from tests.stored import everything_in, query
from tests.table_jobs.test_in_slack import grok, held, propose, rows_in  # noqa: F401

pytestmark = [pytest.mark.postgres, pytest.mark.sqlite]


@pytest.fixture
def cli(office, monkeypatch):
    monkeypatch.chdir(office.folder)

    async def invoke(*arguments):
        run = CliRunner().invoke
        result = await asyncio.to_thread(run, main, arguments, env=office.environment)
        return result.output

    return invoke


@pytest.fixture
def move(office, cli, postgres_url):
    async def move():
        await office.stop()
        before = await asyncio.to_thread(Path(office.database).read_bytes)
        assert "Copied" in await cli("migrate", "--to", postgres_url)
        assert await asyncio.to_thread(Path(office.database).read_bytes) == before
        office.database = postgres_url
        await office.start()

    return move


async def test_a_thread_a_card_a_schedule_and_the_books_go_on(office, model, dana, team, cli, move):
    model.will_call("create_schedule", task="Tell the news", channel="#general", cron="0 9 * * *")
    asked = await dana.says("@Grok schedule this")
    model.will_say("Scheduled.", usd=0.5)
    await dana.clicks("Approve", on=asked.cards[0])
    model.will_call("send_team_message", channel="#team", message="Hello, team.")
    thread = await dana.says("@Grok greet #team about okapis")
    books = [await cli("audit"), await cli("usage")]

    await move()
    assert [await cli("audit"), await cli("usage")] == books
    assert "create_schedule" in books[0]
    model.will_say("Sent.")
    await dana.clicks("Approve", on=thread.cards[0])
    assert len(team.messages) == 1
    model.will_say("Okapis.")
    await dana.says("@Grok what was it about?", thread)
    assert "about okapis" in str(model.requests[-1].history)
    model.will_say("The news.")
    (schedule,) = await Schedules(office.bot.services.db).listed(dana.id)
    await office.travel_to(schedule.next_at + 1)
    assert "The news." in office.general.messages[-1].markdown

    assert "pg_dump" in await cli("backup", "copy.db")
    assert "is up to date" in await cli("doctor")
    assert "Erased here" in await cli("forget", "--user", dana.id, "--yes")
    assert b"okapis" not in everything_in(office.database)


async def test_a_job_in_flight_is_finished_and_no_row_is_sent_twice(office, grok, held, move):  # noqa: F811
    thread, _ = await held()
    await move()
    office.model.batches.release()
    await office.settled()
    assert [row["size"] for row in rows_in(thread.files[-1])] == list("123456")
    assert sorted(grok.rows) == [1, 2, 3, 4, 5, 6]


async def test_it_moves_all_or_nothing_and_refuses_what_could_lose_data(
    office, model, dana, cli, postgres_url
):
    model.will_say("Hello.")
    await dana.says("@Grok hi")
    migrate = "migrate", "--to", postgres_url
    assert "already running" in await cli(*migrate)
    await office.stop()
    assert "postgresql://" in await cli("migrate", "--to", "other.db")

    query(office.database, "create table strays (note text)")
    assert "strays" in await cli(*migrate)
    query(office.database, "drop table strays")
    query(office.database, "insert into totals values ('p', 's', 'no number', 0)")
    assert "Nothing was moved" in await cli(*migrate)
    assert query(postgres_url, "select count(*) from requests") == [0]
    query(office.database, "delete from totals where period = 'p'")

    query(office.database, "delete from items")
    assert "Copied" in await cli(*migrate)
    # A thread remembers the newest id that it has sent, so none may be used again.
    assert query(postgres_url, "select nextval('items_id_seq') > last_item from threads") == [True]
    assert "is not empty" in await cli(*migrate)


async def test_batch_commands_obey_the_stored_manifest(office, admin, cli, move):
    await move()
    await admin.runs("/grok disable web_search")
    assert json.loads(office.manifest_path.read_text())["tools"]["web_search"]["enabled"]
    (office.folder / "in.csv").write_text("id\n1\n")
    order = "in.csv", "--task", "Find it.", "--column", "size", "--tool", "web_search"
    for command in (["export"], ["run", "--yes"]):
        assert "switched off" in await cli("batch", *command, *order, "--output", "out.csv")
